"""Tasks, milestones and the order of work."""
