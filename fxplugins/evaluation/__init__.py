"""Metrics of detections against reference labels."""
