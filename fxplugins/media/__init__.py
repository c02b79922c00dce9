"""Media input and output."""
