"""An example of a third-party package. Each module is a plugin, named by an entry point."""
