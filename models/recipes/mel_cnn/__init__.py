"""Training of the mel CNN front end."""
