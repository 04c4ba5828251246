"""The code graph: what each source file defines, imports and calls."""
