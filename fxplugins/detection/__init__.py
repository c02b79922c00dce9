"""Detectors and streams."""
