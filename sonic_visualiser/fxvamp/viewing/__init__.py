"""`fxplugins view`."""
