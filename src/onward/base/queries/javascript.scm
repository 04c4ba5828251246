(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @method
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(variable_declarator name: (identifier) @name value: (class)) @class
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @method
(assignment_expression
  left: (member_expression property: (property_identifier) @name (#not-eq? @name "exports"))
  right: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression property: (property_identifier) @_exports (#eq? @_exports "exports"))
  right: [(function_expression name: (_) @name) @function (class name: (_) @name) @class])
(class_body (_ (property_identifier) @name value: [(arrow_function) (function_expression)]) @method)
(program (_ (variable_declarator name: (identifier) @name value: (_) @_value (#not-match? @_value "^require\\(")) @variable))
(export_statement (_ (variable_declarator name: (identifier) @name) @variable))

; References
(call_expression function: (identifier) @call)
(call_expression function: (member_expression object: (_) @receiver property: (_) @call))
(new_expression constructor: (identifier) @call)
(new_expression constructor: (member_expression object: (_) @receiver property: (_) @call))
(import_statement . source: (string (string_fragment) @module))
(import_statement (import_clause (identifier) @alias) source: (string (string_fragment) @module))
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (string (string_fragment) @module))
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @member alias: (_)? @alias)))
  source: (string (string_fragment) @module))
(export_statement
  (export_clause (export_specifier name: (_) @member alias: (_)? @alias))
  source: (string (string_fragment) @module))
(export_statement "*" @member source: (string (string_fragment) @module))
(export_statement (namespace_export (identifier) @alias) source: (string (string_fragment) @module))
(call_expression
  function: [(identifier) (import)] @_load (#any-of? @_load "require" "import")
  arguments: (arguments . (string (string_fragment) @module)))
; Such as proxyquire, jest.mock and require.resolve.
(call_expression arguments: (arguments . (string . (string_fragment) @module (#match? @module "^\\.\\.?/"))))
(variable_declarator
  name: [
    (identifier) @alias
    (object_pattern (shorthand_property_identifier_pattern) @member)
    (object_pattern (pair_pattern key: (_) @member value: (identifier) @alias))]
  value: (call_expression
    function: (identifier) @_load (#eq? @_load "require")
    arguments: (arguments . (string (string_fragment) @module))))
(export_statement "default" [(identifier) @default (_ name: (_) @default)])
(assignment_expression
  left: (member_expression property: (property_identifier) @_exports (#eq? @_exports "exports"))
  right: [(identifier) @default (_ name: (_) @default)])
(variable_declarator
  name: (identifier) @alias
  value: (member_expression
    object: (call_expression
      function: (identifier) @_load (#eq? @_load "require")
      arguments: (arguments . (string (string_fragment) @module)))
    property: (_) @member))
