"""Tabular formats. They share one reader, because their suffixes do not identify their layouts."""
