"""The cost of the verifier, which depends on the content: an hour of podcasts and of stand-up, beside the peer."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import FXPLUGINS, print_table, time_fastest_run, time_peers
from benchmarks.media import create_hour, find_random_podcasts

_OPTIONS = {"Default": [], "`--fast`": ["--fast"], "With `everyday`": ["--pack", "highlights,everyday"]}


def _iter_rows(data: Path, work: Path) -> Iterator[list[str]]:
    stand_up = sorted((data / "stage").glob("*.opus"))
    for name, recordings in (
        ("podcasts.wav", find_random_podcasts(data)),
        ("stand-up.wav", stand_up),
        ("stand-up.mp3", stand_up),
    ):
        path = create_hour(recordings, work / name)
        timings = [time_fastest_run([FXPLUGINS, "detect", path, *options], 2) for options in _OPTIONS.values()]
        one, two = time_peers(path, work)
        cells = [f"{each.seconds:.2f} ({one / each.seconds:.1f}x, {two / each.seconds:.1f}x)" for each in timings]
        yield [name, *cells, f"{one:.1f}, {two:.1f}", f"{timings[0].megabytes:.0f}"]


def run(data: Path, work: Path) -> None:
    print_table(["An hour of", *_OPTIONS, "YAMNet", "MB"], _iter_rows(data, work))
