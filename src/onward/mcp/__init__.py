"""Onward as a Model Context Protocol server."""
