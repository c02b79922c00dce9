"""Results with known events, and review servers, for the pages' tests."""

import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import soundfile

from fxplugins import Curve, Detector, Event, Model, Registry, Result
from fxplugins.formats.review import get_review_path, read_review
from fxplugins.web.review.server import LOOPBACK_ADDRESS, create_server
from fxplugins.web.review.session import Analysis, Session
from helpers.commands import FXPLUGINS

HOP_SECONDS = 0.08
SAMPLE_RATE = 16000
CHIRP_TIMES = (3, 9, 15, 21, 27, 33)
TOKEN = "test-token"
REACTIONS = [(4, 6, "laughter", 0.95), (10, 12, "laughter", 0.55), (15, 16, "laughter", 0.7), (22, 25, "applause", 1)]
DISPLAY_NAMES = {"laughter": "laughs"}
EVENT = {"type": "event", "start": 4, "end": 6, "label": "laughter", "verdict": "accepted", "detection": None}
MOMENT = {"type": "moment", "start": 20, "end": 23, "label": "applause", "position": 0, "title": "Finale"}


def create_curve(label, kind, duration, intervals, baseline=0.0):
    values = np.full(int(duration / HOP_SECONDS) + 1, baseline, np.float32)
    for start, end, value in intervals:
        values[round(start / HOP_SECONDS) : round(end / HOP_SECONDS)] = value
    return Curve(label, kind, HOP_SECONDS, values)


def create_result(reactions, duration, source="", labels=("laughter", "applause")):
    """`reactions` are (start, end, label, value), where the value is both the confidence and the attention."""
    curves = (
        create_curve(label, "attention", duration, [(*row[:2], row[3]) for row in reactions if row[2] == label])
        for label in labels
    )
    return Result(
        source=str(source),
        duration=duration,
        sample_rate=16000,
        pack="highlights",
        events=tuple(sorted(Event(*reaction) for reaction in reactions)),
        curves=tuple(curves),
        models=tuple(
            Model(label, "#0072b2", False, "", "", "", 1.0, display_name=DISPLAY_NAMES.get(label, ""))
            for label in labels
        ),
        level=create_curve("", "level", duration, [], baseline=0.01),
    )


class FixedSession(Session):
    """Reports the same result for every recording, so that tests do not depend on a model's output."""

    def __init__(self, paths, result, **options):
        detector = Mock(models=result.models, registry=Registry())
        super().__init__(paths, detector.registry, lambda _: detector, **options)
        confidence_curves = tuple(replace(curve, kind="confidence") for curve in result.curves)
        self.result = replace(result, curves=result.curves + confidence_curves)

    def run_detector(self, detector, path, progress):
        return Analysis(replace(self.result, source=str(path)), None)


def create_session(paths, reactions=REACTIONS, duration=30):
    """With `reactions=None`, the default pack runs."""
    output_directory = paths[0].parent / "exports"
    if reactions is None:
        return Session(paths, Registry(), lambda each: Detector(registry=each), output_directory=output_directory)
    return FixedSession(paths, create_result(reactions, duration), output_directory=output_directory)


@contextmanager
def run_server(session):
    """Serve `session` on a free port, and yield the page's URL."""
    with socket.create_server((LOOPBACK_ADDRESS, 0)) as listener:
        url = f"http://{LOOPBACK_ADDRESS}:{listener.getsockname()[1]}/?token={TOKEN}"
        server = create_server(session, TOKEN)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def run_review_command(*arguments):
    """Start `fxplugins review`, and yield the process and the URL that it prints."""
    command = [FXPLUGINS, "review", "--no-open", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield process, url
        finally:
            process.kill()


def read_verdicts(recording):
    """Return the review file's (start, end, label, verdict) rows in order of time."""
    path = get_review_path(recording)
    events = read_review(path).events if path.exists() else []
    return sorted((event.start, event.end, event.label, event.verdict) for event in events)


def write_chirps(path, seed):
    """Write 40 s of quiet noise, with a rising sweep of one second at each of `CHIRP_TIMES`."""
    random = np.random.default_rng(seed)
    samples = random.normal(0, 0.003, 40 * SAMPLE_RATE)
    times = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    for start in CHIRP_TIMES:
        phase = 2 * np.pi * random.uniform(1400, 1600) * (times + times**2 / 2)
        samples[start * SAMPLE_RATE :][:SAMPLE_RATE] += 0.3 * np.sin(phase) * np.hanning(SAMPLE_RATE) ** 0.2
    soundfile.write(path, samples, SAMPLE_RATE)
    return path


def write_silent_wav(path, seconds):
    """Write a sparse file, which takes neither time nor space however long it is."""
    with soundfile.SoundFile(path, "w", 8000, 1, "PCM_16") as file:
        file.truncate(seconds * file.samplerate)
    return path
