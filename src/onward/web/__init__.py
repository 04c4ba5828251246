"""The explorer: a read-only view of a bank, served on loopback or exported as one file."""
