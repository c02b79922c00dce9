"""Accuracy and speed, beside the peer. Run `python -m benchmarks --help`."""
