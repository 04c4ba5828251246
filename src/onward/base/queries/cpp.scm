(class_specifier name: [(type_identifier) @name (template_type name: (_) @name)] body: (_)) @class
(struct_specifier name: (template_type name: (_) @name) body: (_)) @struct
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name) @type
(function_definition declarator: [
  (function_declarator declarator: [(field_identifier) (qualified_identifier) (destructor_name) (operator_name)] @name)
  (pointer_declarator declarator: (function_declarator declarator: [(field_identifier) (qualified_identifier)] @name))
  (reference_declarator (function_declarator declarator: (_) @name))]) @function
(field_declaration declarator: [
  (function_declarator declarator: (field_identifier) @name)
  (_ (function_declarator declarator: (field_identifier) @name))]) @declaration

; References
(call_expression function: (template_function name: (identifier) @call))
(call_expression function: (qualified_identifier) @call)
(new_expression type: (type_identifier) @call)
(base_class_clause (type_identifier) @call)
