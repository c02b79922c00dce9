"""Rendering parts of a recording to new media files."""
