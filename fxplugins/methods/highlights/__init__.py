"""The method `highlights`."""
