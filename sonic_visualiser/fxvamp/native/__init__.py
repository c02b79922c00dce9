"""The native Vamp plugin: building it, installing it, and the worker that it starts."""
