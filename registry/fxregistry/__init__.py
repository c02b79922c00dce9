"""The plugin contract, its hooks, discovery and per-user settings. Plugin authors import `fxplugins` instead."""
