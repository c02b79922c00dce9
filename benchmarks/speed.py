"""Detection through each interface, as whole processes, beside the peer and beside decoding alone."""

import shutil
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import FXPLUGINS, Command, print_table, time_fastest_run, time_peers
from benchmarks.media import KINDS, LENGTHS, get_long_input
from benchmarks.vamp_host import create_host_command

_API = "import sys, fxplugins; fxplugins.detect(sys.argv[1])"
# MP4 cannot be read from a pipe, so it is passed on as Matroska, with no decoding.
_PIPE = 'ffmpeg -nostdin -v error -i "$1" -vn -c copy -f matroska - | "$0" detect -'
_PLAIN_PIPE = 'cat "$1" | "$0" detect -'


def _measure_row(kind: str, length: str, data: Path, work: Path) -> list[str]:
    path = get_long_input(data, work, kind, LENGTHS[length])
    repeats = {"10 s": 5, "1 h": 1, "10 h": 1}[length]

    def format_seconds(command: Command, repeats: int = repeats) -> str:
        return f"{time_fastest_run(command, repeats).seconds:.2f}"

    timing = time_fastest_run([FXPLUGINS, "detect", path], repeats)
    batch = api = pipe = ""
    # The interfaces share their decoding, so at ten hours they are compared on WAV alone.
    if length != "10 h" or kind == "wav":
        shutil.rmtree(work / "batch", ignore_errors=True)
        batch = format_seconds([FXPLUGINS, "detect", path, "--out-dir", work / "batch"], 1)
        api = format_seconds([sys.executable, "-c", _API, path])
        pipe = format_seconds(["sh", "-c", _PIPE if kind == "mp4" else _PLAIN_PIPE, FXPLUGINS, path])
    vamp = format_seconds(create_host_command(path, work)) if kind == "wav" else ""
    decoding = format_seconds(["ffmpeg", "-i", path, "-vn", "-ac", "1", "-ar", "16000", "-f", "null", "-"])
    peer_cells = ["", ""]
    # The peer's time is in proportion to length, and ten hours of it would take most of the run.
    if length != "10 h":
        peer_seconds = np.fmin.reduce(time_peers(path, work, repeats))
        peer_cells = [f"{peer_seconds:.2f}", f"{peer_seconds / timing.seconds:.1f}x"]
    return [
        kind,
        length,
        f"{timing.seconds:.2f}",
        api,
        pipe,
        batch,
        vamp,
        decoding,
        *peer_cells,
        f"{timing.megabytes:.0f}",
    ]


def run(data: Path, work: Path) -> None:
    header = [
        "Input",
        "Length",
        "Command",
        "API",
        "Pipe",
        "Batch",
        "Vamp host",
        "FFmpeg alone",
        "YAMNet",
        "Speed",
        "MB",
    ]
    print_table(header, (_measure_row(kind, length, data, work) for kind in KINDS for length in LENGTHS))
