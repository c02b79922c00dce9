"""The types that plugins supply and receive."""
