"""Building results, and reducing events to tuples, for tests of label formats."""

import numpy as np
import soundfile

from fxplugins import Model, Result


def build_result(events, source="a.wav", *, labels=(), duration=36_100, **fields):
    """Return a Result with a model for each of `labels` and each event's label."""
    names = dict.fromkeys([*labels, *(event.label for event in events)])
    models = tuple(Model(label, "#000000", False, "", "", "", 1) for label in names)
    fields = {"models": models, "sample_rate": 48000, "pack": "highlights"} | fields
    return Result(source=source, duration=duration, events=tuple(events), **fields)


def to_tuples(events, decimals=6):
    return [(round(event.start, decimals), round(event.end, decimals), event.label) for event in events]


def write_files(directory, contents):
    """Write text or bytes for each relative path, and return `directory`."""
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def write_silence(path, seconds, sample_rate=8000):
    soundfile.write(path, np.zeros(seconds * sample_rate, np.int16), sample_rate)
    return path
