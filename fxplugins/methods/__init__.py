"""The ways in which a pack's classes are decided."""
