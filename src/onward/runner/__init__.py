"""Unattended runs: Onward picks the work, a worker edits, and Onward checks and commits."""
