"""Runs a `.py` plugin in isolation, to check that its files are complete and to find its dependencies."""

import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from fxplugins.detection.detector import Detector
from fxplugins.sharing.dependencies import Dependencies, find_class_dependencies, find_module_dependencies
from fxregistry.contract.sound_classes import SoundClass
from fxregistry.errors import PluginError
from fxregistry.registry import Registry

_SAMPLE_RATE = 16000
_NOISE_SECONDS = 3
_NOISE_AMPLITUDE = 0.01


def run_trial(home: Path, plugin_path: Path, *, analyse: bool) -> tuple[list[SoundClass], Dependencies]:
    """Load the plugin from `home`, and return its classes and the dependencies that this reveals.

    With `analyse`, the classes also analyse noise, since a model may be loaded on first use. Raises PluginError
    if the plugin fails.
    """
    with chdir(home), redirect_stdout(sys.stderr), _record_unpickled_modules() as module_names:
        registry = Registry(home)
        failures = [failure.cause for failure in registry.failures if failure.path == plugin_path]
        classes = [entry.sound for entry in registry.classes.values() if entry.source.path == plugin_path]
        if analyse and classes and not failures:
            packs = list(dict.fromkeys(sound_class.pack for sound_class in classes))
            detector = Detector(packs, only=[sound_class.name for sound_class in classes], registry=registry)
            noise = np.random.default_rng(0).normal(0, _NOISE_AMPLITUDE, _SAMPLE_RATE * _NOISE_SECONDS)
            failures += detector.detect(noise, rate=_SAMPLE_RATE).failures
    if failures:
        raise PluginError(failures[0])
    class_dependencies = find_class_dependencies(classes, None, registry, plugin_path)
    return classes, class_dependencies | find_module_dependencies(module_names)


@contextmanager
def _record_unpickled_modules() -> Iterator[set[str]]:
    """Yield a set that collects the top-level modules that pickles load, which the plugin need not import itself."""
    module_names: set[str] = set()
    is_recording = True

    def record_event(event: str, arguments: tuple[Any, ...]) -> None:
        if is_recording and event == "pickle.find_class":
            module_names.add(arguments[0].partition(".")[0])

    # An audit hook cannot be removed.
    sys.addaudithook(record_event)
    try:
        yield module_names
    finally:
        is_recording = False
