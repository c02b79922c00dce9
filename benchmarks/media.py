"""Long inputs for timing, made once from a recording that no timing was tuned on."""

import csv
import subprocess
from pathlib import Path

LENGTHS = {"10 s": 10, "1 h": 3600, "10 h": 36000}
_STEREO = ["-ar", "44100", "-ac", "2", "-b:a", "128k"]
_VIDEO = ["-f", "lavfi", "-i", "testsrc2=size=320x180:rate=25", "-shortest", "-preset", "ultrafast", "-crf", "45"]
KINDS = {"wav": ["-ar", "16000", "-ac", "1"], "mp3": _STEREO, "mp4": [*_VIDEO, *_STEREO]}


def _run_ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *arguments], check=True)


def get_long_input(data: Path, work: Path, kind: str, seconds: int) -> Path:
    """Return 16 kHz mono WAV, 44.1 kHz stereo MP3, or H.264 and AAC in MP4."""
    once, path = work / f"once.{kind}", work / f"{seconds}.{kind}"
    if not once.exists():
        _run_ffmpeg("-i", data / "shows/show8_hall.opus", *KINDS[kind], once)
    if not path.exists():
        _run_ffmpeg("-stream_loop", "-1", "-i", once, "-t", str(seconds), "-c", "copy", path)
    return path


def create_hour(recordings: list[Path], path: Path) -> Path:
    """Write `recordings` one after another, repeated to an hour, in the format of KINDS that `path`'s suffix names."""
    playlist, joined = path.with_suffix(".txt"), path.with_stem(f"{path.stem}-once")
    playlist.write_text("".join(f"file '{recording}'\n" for recording in recordings), "utf-8")
    _run_ffmpeg("-f", "concat", "-safe", "0", "-i", playlist, *KINDS[path.suffix[1:]], joined)
    _run_ffmpeg("-stream_loop", "-1", "-i", joined, "-t", str(LENGTHS["1 h"]), "-c", "copy", path)
    return path


def find_random_podcasts(data: Path) -> list[Path]:
    """Return the podcast excerpts that were chosen at random, and so have a typical amount of laughter."""
    with (data / "podcasts/index.csv").open(encoding="utf-8", newline="") as table:
        return [data / "podcasts" / row["file"] for row in csv.DictReader(table) if row["chosen_by"] == "random"]
