(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(field_declaration declarator: (variable_declarator name: (_) @name)) @variable
(constant_declaration declarator: (variable_declarator name: (_) @name)) @variable
(enum_constant name: (_) @name) @variable

; References
(method_invocation !object name: (_) @call)
(method_invocation object: (_) @receiver name: (_) @call)
(method_reference . (_) @receiver (identifier) @call .)
(field_access object: (identifier) @call (#match? @call "^[A-Z]"))
; A class of the same package needs no import, so each use of a type counts.
(type_identifier) @call
[(annotation name: (identifier) @call) (marker_annotation name: (identifier) @call)]
(import_declaration (scoped_identifier scope: (_) @module name: (_) @member) .)
(import_declaration (scoped_identifier) @module (asterisk) @member)
