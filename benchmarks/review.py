"""The time from pressing Train in the review page until the new detections have arrived."""

import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import msgspec

import fxplugins
from benchmarks.harness import FXPLUGINS, print_table
from fxplugins.formats.review import ReviewedEvent

LABEL = "rooster"
VERDICT_COUNT = 10


def run(data: Path, work: Path) -> None:
    """Accept ten events of one sound in `newclass/mix.opus`, reject ten of the others, and train."""
    recording = (data / "newclass/mix.opus").copy(work / "review.opus")
    events = [event for event in fxplugins.read_labels(data / "newclass/mix.txt") if not event.label.endswith("?")]
    accepted = [event for event in events if event.label == LABEL][:VERDICT_COUNT]
    rejected = [event for event in events if event.label != LABEL][:VERDICT_COUNT]
    command = [FXPLUGINS, "review", str(recording), "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            client = _Client(server.stdout.readline().strip())
            client.post_json(f"{client.recording_path}/analysis", {})
            rows = []
            for title, label in [("New class, first training", LABEL), ("Again", LABEL), ("Adaptation", "laughter")]:
                verdicts = [ReviewedEvent(e.start, e.end, label, "accepted") for e in accepted]
                verdicts += [ReviewedEvent(e.start, e.end, label, "rejected") for e in rejected]
                changes = {f"{label}{index}": {"before": None, "after": item} for index, item in enumerate(verdicts)}
                client.post_json(f"{client.recording_path}/review", {"changes": changes})
                training_seconds = client.time_job("training", {"label": label})
                detection_seconds = client.time_job(f"{client.recording_path}/analysis", {})
                times = training_seconds, detection_seconds, training_seconds + detection_seconds
                rows.append([title, *(f"{seconds:.1f}" for seconds in times)])
        finally:
            server.terminate()
    print_table(["Twenty verdicts in eight minutes", "Training, s", "Detection, s", "Total, s"], rows)


class _Client:
    """Sends the requests that the page sends."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._opener = build_opener(ProxyHandler({}))
        with self._opener.open(url) as response:
            recording_id = re.findall(r'<option value="(\w+)"', response.read().decode())[0]
        self.recording_path = f"recordings/{recording_id}"

    def post_json(self, path: str, body: object) -> Any:
        """Return the last line of the response."""
        with self._opener.open(self._url.replace("/?", f"/api/{path}?"), msgspec.json.encode(body)) as response:
            message = json.loads(response.readlines()[-1])
        if "error" in message:
            raise RuntimeError(message["error"])
        return message

    def time_job(self, path: str, body: object) -> float:
        start_time = time.perf_counter()
        self.post_json(path, body)
        return time.perf_counter() - start_time
