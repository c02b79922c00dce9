"""Results, transcripts and recordings with known events, made without the bundled models."""

import numpy as np
import soundfile

from fxplugins import Curve, Event, Model, Result
from fxplugins.formats.subtitles import TimedText
from fxplugins.transcripts.transcript import Transcript

STEP_SECONDS = 0.08
SPEECH_POWER = 0.01
TONE_SAMPLE_RATE = 8000
TONE_HERTZ = {"speech": 300, "cough": 1000, "giggle": 2000}
TONE_PLUGIN = f"""
import numpy as np

import fxplugins

HERTZ = {TONE_HERTZ}


def predict(windows):
    magnitudes = abs(np.fft.rfft(windows))[:, [hertz // 10 for hertz in HERTZ.values()]]
    return np.where(magnitudes > 0.5, 0.99, 0.01)


@fxplugins.hookimpl
def register_classifiers(register):
    register(fxplugins.Classifier("tones", list(HERTZ), predict, {TONE_SAMPLE_RATE}, 0.1, 0.1, highlights=["giggle"]))
"""


def create_curve(label, kind, duration, intervals, default=0.0):
    """`intervals` are (start, end, value)."""
    values = np.full(int(duration / STEP_SECONDS) + 1, default, np.float32)
    for start, end, value in intervals:
        values[round(start / STEP_SECONDS) : round(end / STEP_SECONDS)] = value
    return Curve(label, kind, STEP_SECONDS, values)


def create_show_result(reactions, duration=300.0, pauses=(), source="", labels=("laughter", "applause")):
    """`reactions` are (start, end, label, curve value). The level is constant, except in the (start, end) `pauses`."""
    curves = (
        create_curve(
            label, kind, duration, [(start, end, value) for start, end, name, value in reactions if name == label]
        )
        for label in labels
        for kind in ("confidence", "attention")
    )
    return Result(
        source=str(source),
        duration=duration,
        sample_rate=16000,
        pack="highlights",
        events=tuple(sorted(Event(start, end, label, 0.9) for start, end, label, _ in reactions)),
        curves=tuple(curves),
        models=tuple(Model(label, "#0072b2", False, "", "", "", 1.0) for label in labels),
        level=create_curve("", "level", duration, [(*pause, 1e-6) for pause in pauses], SPEECH_POWER),
    )


def create_match_result(rallies, crowds=()):
    """`rallies` are (start, end, stroke count, crowd response), and `crowds` are (start, end) of the class `fans`."""
    layer = tuple(
        Event(start, end, "rally", 1.0, {"strokes": count, "crowd_response": response})
        for start, end, count, response in rallies
    )
    return Result(
        source="",
        duration=300.0,
        sample_rate=16000,
        pack="tennis",
        events=tuple(Event(start, end, "fans") for start, end in crowds),
        layers={"rallies": layer},
        models=(Model("fans", "#009e73", False, "", "", "", 1.0, role="crowd"),),
        level=create_curve("", "level", 300, [], SPEECH_POWER),
    )


def create_transcript(*cues):
    """`cues` are (start, end, text)."""
    return Transcript.from_cues(TimedText(*cue) for cue in cues)


def install_tone_pack(home, name="tones"):
    """Install a pack whose classes are pure tones. Only `giggle` is a highlight."""
    (home / f"plugins/{name}.py").write_text(TONE_PLUGIN.replace('"tones"', f'"{name}"'))


def write_tone_recording(path, duration, events):
    """Write a recording for the pack `tones`. `events` are (start, end, label)."""
    times = np.arange(round(duration * TONE_SAMPLE_RATE)) / TONE_SAMPLE_RATE
    samples = np.zeros(len(times))
    for start, end, label in events:
        samples += 0.1 * np.sin(2 * np.pi * TONE_HERTZ[label] * times) * ((start <= times) & (times < end))
    soundfile.write(path, samples, TONE_SAMPLE_RATE)
    return path
