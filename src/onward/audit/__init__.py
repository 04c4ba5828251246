"""The audit trail: who did what, by which door, and what it cost. It never decides anything."""
