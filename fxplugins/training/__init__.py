"""Learning sound classes from examples."""
