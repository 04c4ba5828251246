"""What the project knows, and how to find it."""
