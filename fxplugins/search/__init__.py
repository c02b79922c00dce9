"""Search by example: an index of embeddings, and queries against it."""
