"""Vamp-style outputs, Sonic Visualiser files and the native Vamp plugin."""

lazy from fxvamp.api import collect, describe

__all__ = ["collect", "describe"]
