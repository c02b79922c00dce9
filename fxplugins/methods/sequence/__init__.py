"""The method `sequence` (second paper)."""
