"""The method `classic` (first paper)."""
