(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(decorated_definition definition: (class_definition name: (identifier) @name)) @class
(decorated_definition definition: (function_definition name: (identifier) @name)) @function
(assignment left: (identifier) @name) @variable
(assignment left: (pattern_list (identifier) @name)) @variable
(assignment left: (tuple_pattern (identifier) @name)) @variable
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @type

; References
(call function: (identifier) @call)
(call function: (attribute object: (_) @receiver attribute: (identifier) @call))
(decorator (identifier) @call)
(decorator (attribute object: (_) @receiver attribute: (identifier) @call))
(class_definition superclasses: (argument_list (identifier) @call))
(class_definition superclasses: (argument_list (attribute object: (_) @receiver attribute: (identifier) @call)))
(import_statement name: (dotted_name) @module @alias)
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))
(import_from_statement module_name: (_) @module name: (dotted_name) @member)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @member alias: (_) @alias))
(import_from_statement module_name: (_) @module (wildcard_import) @member)
(call
  function: [(identifier) @_load (attribute attribute: (identifier) @_load)]
  arguments: (argument_list . (string (string_start) . (string_content) @module . [(string_end) (interpolation) @member]))
  (#any-of? @_load "import_module" "importorskip" "__import__"))
(assignment
  left: (identifier) @_plugins (#eq? @_plugins "pytest_plugins")
  right: [(string (string_content) @module) (_ (string (string_content) @module))])
