"""Recipes that retrain the built-in models. They are not part of the wheel."""
