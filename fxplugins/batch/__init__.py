"""Batch processing: runners that apply a job to many files, and result directories that are kept up to date."""
