"""Plugins and settings on disk."""
