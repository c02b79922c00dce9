"""Every other command, pack and writer, on each length of WAV."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import fxplugins
from benchmarks.harness import FXPLUGINS, print_table, time_command
from benchmarks.media import LENGTHS, get_long_input

_SUBTITLES = "1\n00:00:01,000 --> 00:00:03,000\nGood evening.\n"


def _iter_command_rows(paths: list[Path], work: Path) -> Iterator[list[str]]:
    transcript = work / "transcript.srt"
    transcript.write_text(_SUBTITLES, "utf-8")
    commands: dict[str, list[str | Path]] = {
        "detect": ["detect"],
        "detect --fast": ["detect", "--fast"],
        "detect --pack everyday": ["detect", "--pack", "everyday"],
        "detect --pack classic": ["detect", "--pack", "classic"],
        "detect --pack tennis": ["detect", "--pack", "tennis"],
        "detect --curves": ["detect", "--curves", "--format", "json"],
        "highlights": ["highlights"],
        "highlights --reel": ["highlights", "--reel", work / "reel.wav"],
        "highlights --report": ["highlights", "--report", work / "report.html"],
        "captions": ["captions", "--transcript", str(transcript), "-o", work / "captions.srt"],
        "cut": ["cut", "--remove", "applause", "-o", work / "cut.wav"],
        "view": ["view", "--no-open", "-o", work / "session.sv"],
    }
    for name, arguments in commands.items():
        timings = []
        for path in paths:
            for output in (argument for argument in arguments if isinstance(argument, Path)):
                output.unlink(missing_ok=True)
            timings.append(time_command([FXPLUGINS, *arguments, path]))
        yield [f"`{name}`", *(f"{timing.seconds:.2f}" for timing in timings), f"{timings[-1].megabytes:.0f}"]


def _iter_writer_rows(path: Path) -> Iterator[list[str]]:
    detector = fxplugins.Detector()
    result = detector.detect(path)
    for name, writer in detector.registry.writers.items():
        start_time = time.perf_counter()
        writer.render(result if writer.curves else replace(result, curves=()))
        yield [f"`{name}`", f"{1000 * (time.perf_counter() - start_time):.0f}"]


def run(data: Path, work: Path) -> None:
    paths = {name: get_long_input(data, work, "wav", seconds) for name, seconds in LENGTHS.items()}
    print_table(["Seconds", *paths, f"MB at {list(paths)[-1]}"], _iter_command_rows(list(paths.values()), work))
    print_table(["Writer", "ms for 1 h"], _iter_writer_rows(paths["1 h"]))
    siren, songs = data / "newclass/examples/siren", data / "finch/train"
    commands: dict[str, list[str | Path]] = {
        "`train`, ten clips": ["train", "siren", siren, "--out", work / "siren"],
        "`train --pack classic`, ten clips": ["train", "classic/siren", siren, "--out", work / "classic-siren"],
        "`train-pack`, 45 songs": ["train-pack", "finch", songs, "--out", work / "finch-pack"],
    }
    timings = {name: time_command([FXPLUGINS, *arguments]) for name, arguments in commands.items()}
    rows = ([name, f"{timing.seconds:.1f}", f"{timing.megabytes:.0f}"] for name, timing in timings.items())
    print_table(["Command", "Seconds", "MB"], rows)
