"""Onward inside agent programs: their hooks, and the setup that installs them."""
