"""The pluggy hooks. Each `register_*` hook calls `register` once for each item that it supplies."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pluggy

from fxregistry.contract.classifier import Classifier
from fxregistry.contract.components import Command, FrontEnd, LabelReader, Method, Writer
from fxregistry.contract.sound_classes import Pack, SoundClass

PROJECT = "fxplugins"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

type Register[T] = Callable[[T], None]


@hookspec
def register_sound_classes(register: Register[SoundClass | Path]) -> None:
    """Supply classes, or directories that contain a `plugin.toml`."""


@hookspec
def register_packs(register: Register[Pack | Path]) -> None:
    """Supply packs, or directories that contain a `pack.toml`."""


@hookspec
def register_classifiers(register: Register[Classifier]) -> None:
    """Supply models that map windows of audio to label probabilities. Each becomes a pack."""


@hookspec
def register_front_ends(register: Register[FrontEnd]) -> None:
    """Supply feature extractors."""


@hookspec
def register_methods(register: Register[Method]) -> None:
    """Supply detection algorithms for packs."""


@hookspec
def register_writers(register: Register[Writer]) -> None:
    """Supply formats for `--format`."""


@hookspec
def register_label_readers(register: Register[LabelReader]) -> None:
    """Supply readers of label files."""


@hookspec
def register_commands(register: Register[Command]) -> None:
    """Supply subcommands of `fxplugins`."""


@hookspec
def plugins_changed(registry: Any) -> None:
    """A class or pack was trained, removed, enabled, disabled or configured. `registry` is up to date."""
