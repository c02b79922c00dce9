"""Generates installable packages from plugins."""
