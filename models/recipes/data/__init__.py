"""The training corpus and its mixtures."""
