"""Training of the pack `classic`."""
