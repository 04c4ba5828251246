"""The file format: where a bank keeps things, how they are read, and byte-preserving edits."""
