"""Decoding and detection times for an hour of compressed audio, by thread count, beside FFmpeg's decoding."""

import sys
from pathlib import Path

from benchmarks.harness import FXPLUGINS, print_table, time_fastest_run
from benchmarks.media import get_long_input
from fxplugins.parallel import get_default_worker_count

_DURATION_SECONDS = 3600
_DECODE_SCRIPT = """
import sys
from fxplugins.media.audio.decoding import open_media
with open_media(sys.argv[1]) as media:
    for _ in media.iter_blocks(int(sys.argv[2])):
        pass
"""


def run(data: Path, work: Path) -> None:
    thread_counts = sorted({1, get_default_worker_count()})
    rows = []
    for suffix in ("mp4", "mp3"):
        path = get_long_input(data, work, suffix, _DURATION_SECONDS)
        commands: list[list[str | Path]] = [["ffmpeg", "-nostdin", "-i", path, "-vn", "-f", "null", "-"]]
        for count in map(str, thread_counts):
            commands += [
                [sys.executable, "-c", _DECODE_SCRIPT, path, count],
                [FXPLUGINS, "detect", path, "--jobs", count],
            ]
        rows.append([suffix, *(f"{time_fastest_run(command, 2).seconds:.2f} s" for command in commands)])
    columns = [f"{step}, {count} thread(s)" for count in thread_counts for step in ("Decoding", "`detect`")]
    print_table(["An hour of", "FFmpeg's decoding", *columns], rows)
