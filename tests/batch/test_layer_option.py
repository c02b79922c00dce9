"""`detect --layer`."""

import pytest

from fxplugins import Detector, UsageError
from helpers.commands import run_command

PLUGIN = """
from dataclasses import replace
from pathlib import Path
import fxplugins
from fxplugins.methods.highlights.analyser import HighlightsAnalyser

class Layered(HighlightsAnalyser):
    def finish(self, duration):
        return replace(super().finish(duration), layers={"whole": (fxplugins.Event(0, duration, "show"),)})

@fxplugins.hookimpl
def register_methods(register):
    layers = lambda _: {"whole": ()}
    register(fxplugins.Method("layered", start=Layered, check=lambda *_: None, layers=layers, runs_verifiers=True))

def create_bundled_registry():
    return fxplugins.Registry(Path(__file__).with_name("_no_plugins"))

@fxplugins.hookimpl
def register_packs(register):
    register(replace(create_bundled_registry().pack(), name="layered", method="layered"))

@fxplugins.hookimpl
def register_sound_classes(register):
    register(replace(create_bundled_registry().find("applause").sound, pack="layered"))
"""


def test_layer_replaces_the_events(home, wav, tmp_path):
    (home / "plugins/layered.py").write_text(PLUGIN)
    command = ("detect", wav, "--pack", "layered", "--layer", "whole")
    run_command(*command, "--out-dir", tmp_path)
    assert run_command(*command).stdout == (tmp_path / "demo.txt").read_text() == "0.000000\t30.000000\tshow\n"
    with pytest.raises(UsageError, match="no layer named 'part'; choose from whole"):
        Detector("layered").layer("part")


def test_pack_without_layers_is_refused():
    with pytest.raises(UsageError, match="highlights has no layers"):
        Detector().layer("rallies")
