"""Training of sequence packs."""
