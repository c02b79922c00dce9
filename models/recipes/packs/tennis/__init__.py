"""Training of the pack `tennis`."""
