(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @enum
(internal_module name: (identifier) @name) @module
(function_signature name: (_) @name) @function
(interface_body (method_signature name: (property_identifier) @name) @method)
(class_body (method_signature name: (property_identifier) @name) @method)
(abstract_method_signature name: (property_identifier) @name) @method

; References
(extends_clause value: (identifier) @call)
(implements_clause (type_identifier) @call)
(import_require_clause (identifier) @alias source: (string (string_fragment) @module))
