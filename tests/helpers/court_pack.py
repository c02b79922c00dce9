"""A third party's pack with hits, a derived layer and a label that needs escaping. COURT_FAULT injects a fault."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

from fxplugins import Curve, Event, Findings, Grid, Hmm, Method, Pack, SoundClass, hookimpl

ROAR = '=roar <ø> "笑"/..'
STEP = 0.1


def inject_fault(phase):
    fault_phase, _, fault = os.environ.get("COURT_FAULT", "").partition(":")
    if fault_phase != phase:
        return
    if pid_path := os.environ.get("COURT_PIDS"):
        child = subprocess.Popen(["sleep", "100"])
        Path(pid_path).write_text(f"{os.getpid()} {child.pid}\n")
    if fault == "raise":
        raise ValueError("injected failure")
    if fault == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(100)


class Analyser:
    """Labels a run of loud frames as a hit if it is one frame long, and otherwise as a roar."""

    grid = Grid(8000, 800)

    def __init__(self, setup):
        self.classes = {sound_class.label: sound_class for sound_class in setup.classes}
        self.levels = []
        print("a plugin that prints", end="")
        inject_fault("start")

    def measure(self, samples):
        return np.abs(samples).reshape(-1, self.grid.hop).max(axis=1, keepdims=True)

    def push(self, rows):
        self.levels += rows[:, 0].tolist()
        if len(rows) > 1000:
            inject_fault("middle")
        return []

    def finish(self, duration):
        if duration > 3:
            inject_fault("end")
        levels = np.minimum(self.levels, 1, dtype=np.float32)
        events = []
        for first, stop in np.flatnonzero(np.diff(levels > 0.2, prepend=False, append=False)).reshape(-1, 2).tolist():
            label = "hit" if stop == first + 1 else ROAR
            if label in self.classes and self.classes[label].cost_ratio < 10:
                events.append(Event(round(first * STEP, 3), round(min(stop * STEP, duration), 3), label, 0.75))
        hits = [event for event in events if event.label == "hit"]
        rallies = (
            [Event(hits[0].start, hits[-1].end, "rally", values={"strokes": len(hits), "pace": 2})] if hits else []
        )
        curves = (Curve(label, "confidence", STEP, levels / (1 + (label == "hit"))) for label in self.classes)
        return Findings(tuple(events), tuple(curves), {"rallies": tuple(rallies)})


@hookimpl
def register_methods(register):
    layers = {"rallies": ("strokes", "pace")}
    register(Method("court", start=Analyser, check=lambda *_: None, curves=("confidence",), layers=lambda _: layers))


@hookimpl
def register_packs(register):
    register(Pack("court", method="court", front_end="classic-1", description='A "third" party\\\n<pack>'))


@hookimpl
def register_sound_classes(register):
    hmm = Hmm([1], [[1]], [[1]], [[[0]]], [[[1]]])
    register(SoundClass("hit", hmm, pack="court", front_end="classic-1", instant=True))
    register(SoundClass(ROAR, hmm, pack="court", front_end="classic-1", colour="#cc3311"))
