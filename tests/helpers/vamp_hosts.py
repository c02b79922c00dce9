"""Test plugins, and functions that run Vamp hosts and parse their output."""

import bz2
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from fxplugins import Event
from helpers import court_pack
from helpers.commands import find_program

HITS = (1.0, 2.5, 4.0)
ROARS = ((6.0, 8.0), (9.0, 10.03))
CLASSIFIER = """
import time
from pathlib import Path
import numpy as np
import fxplugins

LABEL_COUNT = {label_count}

def predict(windows):
    indices = np.rint(1000 * np.median(windows, axis=1)).astype(int).clip(0, LABEL_COUNT - 1)
    return {expression}

@fxplugins.hookimpl
def register_classifiers(register):
    labels = [f"level {{index}}" for index in range(LABEL_COUNT)]
    register(fxplugins.Classifier("levels", labels, predict, sample_rate=8000, window_seconds=1, hop_seconds=1))
"""
VERIFIED_PACK = """
from dataclasses import replace
from pathlib import Path
import numpy as np
import fxplugins

BUNDLED = fxplugins.Registry(Path(__file__).with_name("_no_plugins"))
APPLAUSE = BUNDLED.find("applause").sound

@fxplugins.hookimpl
def register_packs(register):
    register(replace(BUNDLED.pack(), name="verified"))

@fxplugins.hookimpl
def register_sound_classes(register):
    projection = fxplugins.Projection(np.zeros((BUNDLED.front_ends[APPLAUSE.front_end].dimension, 1)), [-1000.0])
    verifier = fxplugins.Verifier(APPLAUSE.front_end, projection, lower=-1e6, upper=1e6, weight=1.0)
    register(replace(APPLAUSE, pack="verified", verifier=verifier))
"""


def add_court_pack(home):
    (home / "plugins").mkdir(exist_ok=True)
    shutil.copy(court_pack.__file__, home / "plugins")


def add_classifier(home, label_count, expression="np.eye(LABEL_COUNT)[indices]"):
    """Add the pack `levels`, which labels each second `level N`, where N is 1000 times its median."""
    (home / "plugins/levels.py").write_text(CLASSIFIER.format(label_count=label_count, expression=expression))


def add_verified_pack(home):
    """Add the pack `verified`, whose one class is the bundled applause with a verifier that rejects everything."""
    (home / "plugins/verified.py").write_text(VERIFIED_PACK)


def read_session(path):
    return ElementTree.fromstring(bz2.decompress(path.read_bytes()))


def synthesise_match(rate):
    """Return audio for the court pack. The last roar extends to the last sample, after which a host pads."""
    audio = np.zeros(round(ROARS[-1][1] * rate), np.float32)
    for start, end in (*((hit, hit + 0.1) for hit in HITS), *ROARS[:-1], (ROARS[-1][0], 11)):
        span = audio[round((start + 0.02) * rate) : round((end - 0.02) * rate)]
        span[:] = 0.5 * np.cos(2 * np.pi * 440 * np.arange(len(span)) / rate)
    return audio


def run_simple_host(*arguments, **environment):
    command = [find_program("vamp-simple-host"), *map(str, arguments)]
    options = {"capture_output": True, "text": True, "errors": "replace", "timeout": 120}
    return subprocess.run(command, env=os.environ | environment, check=False, **options)


def parse_host_events(done):
    """Read the regions that vamp-simple-host printed."""
    assert done.returncode == 0, done.stderr
    rows = [re.fullmatch(r" *(\S+), +(\S+): (\S+) (.*)", line).groups() for line in done.stdout.splitlines()]
    return [Event(float(start), float(start) + float(span), label, float(value)) for start, span, value, label in rows]


def convert_features(features):
    """Read the regions in a list from `vamp.collect`."""
    return [
        Event(float(f["timestamp"]), float(f["timestamp"]) + float(f["duration"]), f["label"], float(f["values"][0]))
        for f in features
    ]


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_running(pid):
    try:
        # An orphan stays a zombie where nothing reaps it, as in a container.
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def iter_mutations(data, count, seed):
    """Yield `data` truncated, or with a few bytes changed, dropped or added."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        # Half of the mutations are in the header, which has the sizes.
        offset = rng.integers(min(len(data), rng.choice([40, len(data)])))
        size = rng.integers(1, 5)
        replacement = [rng.bytes(size), b"\xff" * size, bytes(size), b"", rng.bytes(2 * size), None][rng.integers(6)]
        yield data[:offset] if replacement is None else data[:offset] + replacement + data[offset + size :]
