"""Running checks and recording what was seen."""
