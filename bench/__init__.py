"""Whole-process timings as multiples of `python -c pass`. Each other module here is a suite."""
