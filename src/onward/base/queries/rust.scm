(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @interface
(type_item name: (_) @name) @type
(mod_item name: (_) @name body: (_)) @module
(macro_definition name: (_) @name) @macro
(const_item name: (_) @name) @variable
(static_item name: (_) @name) @variable
(impl_item type: [
  (type_identifier) @name
  (scoped_type_identifier name: (_) @name)
  (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
  (reference_type type: [(type_identifier) @name (generic_type type: (type_identifier) @name)])]) @scope

; References
(call_expression function: (identifier) @call)
(call_expression function: (field_expression value: (_) @receiver field: (field_identifier) @call))
(call_expression function: (scoped_identifier path: (_) @receiver name: (_) @call))
(generic_function function: (identifier) @call)
(generic_function function: (field_expression value: (_) @receiver field: (field_identifier) @call))
(generic_function function: (scoped_identifier path: (_) @receiver name: (_) @call))
(struct_expression name: (type_identifier) @call)
(macro_invocation macro: (identifier) @call)
; A macro's arguments are only tokens, where a call is a name before a bracket.
(token_tree (identifier) @loose . (token_tree . "("))
(use_declaration argument: (_) @module)
(mod_item name: (_) @module @alias !body)
