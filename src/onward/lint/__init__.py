"""Finding what is no longer true in instruction files and the bank. Nothing found in a file is ever run."""
