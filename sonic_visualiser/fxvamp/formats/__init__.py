"""Sonic Visualiser's session and layer files."""
