"""Training of the bundled packs."""
