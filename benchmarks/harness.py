"""Timing whole processes, scoring directories and printing tables."""

import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

FXPLUGINS = str(Path(sys.executable).with_name("fxplugins"))
PEER_VARIABLE = "FXPLUGINS_PEER"
THREADED_PEER_VARIABLE = "FXPLUGINS_THREADED_PEER"

type Command = Sequence[str | Path]


@dataclass(frozen=True, order=True)
class Timing:
    """Wall time, and the peak resident memory of the largest process."""

    seconds: float
    megabytes: float


def time_command(command: Command) -> Timing:
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as memory:
        start_time = time.perf_counter()
        # GNU time, because a child of this process would count this process's memory as its own.
        wrapped = ["/usr/bin/time", "-f", "%M", "-o", memory.name, *command]
        status = subprocess.call(wrapped, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        seconds = time.perf_counter() - start_time
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed: {errors.read().decode(errors='replace')}")
        return Timing(seconds, int(memory.read()) / 1024)


def time_fastest_run(command: Command, repeats: int = 3) -> Timing:
    return min(time_command(command) for _ in range(repeats))


def get_peer_command(variable: str = PEER_VARIABLE) -> list[str]:
    """Return the peer's command, which takes OUT_DIR MEDIA..., or nothing if none was given."""
    return shlex.split(os.environ.get(variable, ""))


def time_peers(path: Path, work: Path, repeats: int = 1) -> list[float]:
    """Return the peer's seconds with one thread and with every core. Each is NaN if its command was not given."""
    commands = map(get_peer_command, (PEER_VARIABLE, THREADED_PEER_VARIABLE))
    return [time_fastest_run([*each, work / "peer", path], repeats).seconds if each else math.nan for each in commands]


def run_scorer(data: Path, reference: Path, estimate: Path) -> str:
    """Return what the reference scorer prints for two directories."""
    scorer: Command = [sys.executable, data.parent / "tools/score.py", reference, estimate]
    return subprocess.run(scorer, capture_output=True, text=True, check=True).stdout


class PresenceMetrics(NamedTuple):
    recall: float
    false_alarm_rate: float
    f1: float


def score_presence(data: Path, reference: Path, estimate: Path, label: str) -> PresenceMetrics:
    """Return the reference scorer's figures for `label`, with each reference interval as one trial."""
    scorer: Command = [sys.executable, data.parent / "tools/score_presence.py", reference, estimate, label]
    output = subprocess.run(scorer, capture_output=True, text=True, check=True).stdout
    return PresenceMetrics(*map(float, re.findall(r"\d\.\d+", output)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header)):
        print("| " + " | ".join(row) + " |")
    for cells in rows:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()
