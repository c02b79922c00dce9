"""An hour of audio in Vamp hosts, against a limit of 1.5 times the command line's time plus the host's reading time."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

import fxplugins
from benchmarks.harness import FXPLUGINS, print_table, time_command, time_fastest_run

_HOUR_SECONDS = 3600
_MAX_TIME_RATIO = 1.5
_COLLECT_SCRIPT = """
import sys, soundfile, vamp
audio, rate = soundfile.read(sys.argv[1], dtype="float32")
if sys.argv[2:]:
    sys.exit(vamp.collect(audio.T, rate, sys.argv[2])["list"][0]["label"].startswith("ERROR"))
"""
# vamp-simple-host cannot read without a plugin, so this reads as it does: through libsndfile, a block at a time.
_READ_SCRIPT = "import sys, soundfile; [None for _ in soundfile.blocks(sys.argv[1], 8192, dtype='float32')]"


def _install_plugin(work: Path) -> list[str]:
    """Install the plugin under `work`, and return the start of a command that finds it there."""
    time_command([FXPLUGINS, "vamp", "install", "--dir", work / "vamp"])
    return ["env", f"VAMP_PATH={work / 'vamp'}"]


def create_host_command(audio: Path, work: Path, pack: str = "highlights") -> list[str]:
    """Return a command that runs the plugin in vamp-simple-host, on a file that libsndfile reads."""
    host = ["vamp-simple-host", f"fxplugins:{pack}:events", str(audio), "-o", str(work / "vamp-events.txt")]
    # A plugin that fails midway does not change its host's exit status.
    checked_command = f"{shlex.join(host)} && ! grep ERROR {shlex.quote(host[-1])} >&2"
    return [*_install_plugin(work), "sh", "-c", checked_command]


def _write_hour(data: Path, path: Path, rate: int, channels: int) -> None:
    show = fxplugins.load_audio(min((data / "shows").glob("*.opus")), rate).clip(-1, 1)
    frames = np.tile(show[:, None], channels)
    with soundfile.SoundFile(path, "w", rate, channels, "PCM_16") as file:
        for start in range(0, _HOUR_SECONDS * rate, len(frames)):
            file.write(frames[: _HOUR_SECONDS * rate - start])


def _measure_hosts(data: Path, work: Path) -> Iterator[list[str]]:
    def time_python(*arguments: str | Path) -> float:
        return time_fastest_run([*environment_prefix, sys.executable, "-c", *arguments]).seconds

    audio_path = work / "vamp-hour.wav"
    environment_prefix = _install_plugin(work)
    for rate, channels, name in ((16000, 1, "16 kHz mono"), (44100, 2, "44.1 kHz stereo")):
        _write_hour(data, audio_path, rate, channels)
        command_line_seconds = time_fastest_run([FXPLUGINS, "detect", audio_path]).seconds
        block_reading_seconds = time_python(_READ_SCRIPT, audio_path) - time_python("import soundfile")
        hosts = {
            "vamp-simple-host": (
                time_fastest_run(create_host_command(audio_path, work)).seconds,
                block_reading_seconds,
            ),
            "vamp.collect": (
                time_python(_COLLECT_SCRIPT, audio_path, "fxplugins:highlights"),
                time_python(_COLLECT_SCRIPT, audio_path),
            ),
        }
        for host, (host_seconds, reading_seconds) in hosts.items():
            yield [
                name,
                host,
                *(
                    f"{seconds:.2f}"
                    for seconds in (
                        host_seconds,
                        command_line_seconds,
                        reading_seconds,
                        _MAX_TIME_RATIO * command_line_seconds + reading_seconds,
                    )
                ),
            ]
    audio_path.unlink()


def run(data: Path, work: Path) -> None:
    header = ["One hour of WAV", "Host", "Through the host, s", "Command line, s", "Reading alone, s", "Limit, s"]
    print_table(header, _measure_hosts(data, work))
