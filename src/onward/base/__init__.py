"""Plumbing that knows nothing about banks."""
