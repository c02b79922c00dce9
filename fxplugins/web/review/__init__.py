"""The server of `fxplugins review`."""
