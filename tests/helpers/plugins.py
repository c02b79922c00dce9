"""Sounds and plugins for tests."""

import re
import shutil
from dataclasses import replace

import numpy as np

import fxplugins
from helpers.commands import ROOT

RATE = 16000
EXAMPLES = ROOT / "examples"
_CLASSIFIER = """import numpy as np, fxplugins
calls = []
def predict(windows):
    {statement}
@fxplugins.hookimpl
def register_classifiers(register):
    register(fxplugins.Classifier(predict=predict, **{fields!r}))
"""


def create_tone(duration, start, end, frequency):
    """Return `duration` seconds that are silent except for a tone from `start` to `end`."""
    times = np.arange(duration * RATE) / RATE
    return 0.5 * np.sin(2 * np.pi * frequency * times) * ((times >= start) & (times < end))


def add_tones(samples, start, end, *frequencies):
    """Attenuate `samples` between two times, and add tones there."""
    mixed = np.array(samples)
    interval = slice(int(start * RATE), int(end * RATE))
    times = np.arange(interval.stop - interval.start) / RATE
    mixed[interval] = 0.1 * mixed[interval] + sum(0.1 * np.sin(2 * np.pi * each * times) for each in frequencies)
    return mixed


def copy_applause_class(label, **changes):
    """Return the bundled applause class with another label."""
    return replace(fxplugins.read_class(ROOT / "models/fxmodels/packs/highlights/applause"), label=label, **changes)


def install_class(home, label="clap", **changes):
    fxplugins.write_class(copy_applause_class(label, **changes), home / "plugins/mine")
    return home / "plugins/mine"


def install_keypad_plugin(home):
    return shutil.copy(EXAMPLES / "fxplugins-keypad/fxplugins_keypad/tones.py", home / "plugins")


def install_classifier(home, statement, **changes):
    """Install a classifier whose `predict(windows)` is `statement`, on line 4 of its file."""
    fields = {"name": "model", "labels": ["a"], "sample_rate": RATE, "window_seconds": 1, "hop_seconds": 0.5} | changes
    (home / f"plugins/{fields['name']}.py").write_text(_CLASSIFIER.format(statement=statement, fields=fields))


def install_tone_classifier(home):
    """Install the pack `tones`, with `low` for 500 Hz and `high` for 2 kHz. Only the latter is a highlight."""
    statement = "return (np.abs(np.fft.rfft(windows))[:, [250, 1000]] / 1000).clip(0, 1)"
    fields = {"labels": ["low", "high"], "highlights": ["high"], "sample_rate": 8000, "window_seconds": 0.5}
    install_classifier(home, statement, name="tones", **fields)


def run_page_examples(page, run_shell, home):
    """Save a page's Python blocks at the path in their first line, run its shell blocks, and return their output."""
    output = ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        if language == "python":
            (home / code.partition("\n")[0].removeprefix("# ")).write_text(code)
        elif language == "sh":
            output += run_shell(code)
    return output
