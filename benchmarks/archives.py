"""Archives on one core and on two, and the delay of live events."""

import json
import os
import shutil
import subprocess
import time
import wave
from pathlib import Path

import numpy as np

from benchmarks.harness import FXPLUGINS, print_table, time_command, time_fastest_run
from fxplugins import Detector, load_audio

_FILE_COUNT = 200
_REPEAT_COUNT = 3
_CLIPS = {"10 s WAV, 16 kHz": (10, "wav"), "10 s MP3, 44.1 kHz stereo": (10, "mp3")}
_LIVE_SECONDS = 45
_BLOCK_SECONDS = 0.02


def _write_clips(recording: Path, directory: Path, seconds: int, suffix: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    format_options = ["-ar", "16000", "-ac", "1"] if suffix == "wav" else ["-ar", "44100", "-ac", "2"]
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-stream_loop", "-1", "-i", str(recording), *format_options]
    command += ["-t", str(_FILE_COUNT * seconds), "-f", "segment", "-segment_time", str(seconds)]
    subprocess.run([*command, directory / f"%03d.{suffix}"], check=True)
    for surplus_path in sorted(directory.iterdir())[_FILE_COUNT:]:
        surplus_path.unlink()


def _measure_batch(directory: Path, output_directory: Path) -> list[str]:
    command: list[str | Path] = [FXPLUGINS, "detect", directory, "--format", "audacity", "--out-dir", output_directory]
    cores = sorted(os.sched_getaffinity(0))

    def time_fresh_run(core_count: int) -> float:
        shutil.rmtree(output_directory, ignore_errors=True)
        return time_command(["taskset", "--cpu-list", ",".join(map(str, cores[:core_count])), *command]).seconds

    # The runs alternate, so that drift in the machine's speed affects both sides of each ratio.
    one_core, two_cores = np.array([(time_fresh_run(1), time_fresh_run(2)) for _ in range(_REPEAT_COUNT)]).T
    medians = f"{np.median(one_core):.2f} s", f"{np.median(two_cores):.2f} s", f"{np.median(one_core / two_cores):.2f}"
    return [*medians, f"{time_fastest_run(command).seconds:.2f} s"]


def measure_live_delays(path: Path) -> dict[str, list[float]]:
    """Play a WAV file into a pipe in real time. Return the seconds of audio sent between each cause and its line.

    A start's cause is the event's first frame at which the confidence curve reaches the class's threshold,
    or the start itself if the curve never does. An end's cause is the end.
    """
    data = path.read_bytes()
    result = Detector().detect(path)
    thresholds = {model.label: model.cost_ratio / (1 + model.cost_ratio) for model in result.models}
    bytes_per_second = len(data) / result.duration
    block_bytes = round(bytes_per_second * _BLOCK_SECONDS)
    delays: dict[str, list[float]] = {"start": [], "end": []}
    command = [FXPLUGINS, "detect", "-", "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        os.set_blocking(process.stdout.fileno(), False)
        start_time = time.monotonic()
        for sent_bytes in range(block_bytes, len(data), block_bytes):
            time.sleep(max(start_time + sent_bytes / bytes_per_second - time.monotonic(), 0))
            process.stdin.write(data[sent_bytes - block_bytes : sent_bytes])
            for line in map(json.loads, (process.stdout.read() or b"").splitlines()):
                curve = result.curve(line["label"])
                audio_seconds = sent_bytes / bytes_per_second
                above_threshold = np.flatnonzero(curve.values >= thresholds[line["label"]]) * curve.step
                crossing_time = next(
                    iter(above_threshold[(above_threshold >= line["start"]) & (above_threshold < audio_seconds)]),
                    line["start"],
                )
                delays[line["type"]].append(audio_seconds - line.get("end", crossing_time))
        process.kill()
    return delays


def _write_live_input(recording: Path, path: Path, rate: int) -> Path:
    samples = load_audio(recording, rate)[: _LIVE_SECONDS * rate]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path


def run(data: Path, work: Path) -> None:
    recording = data / "shows/show8_hall.opus"
    rows = []
    for name, (seconds, suffix) in _CLIPS.items():
        directory = work / f"archive-{seconds}-{suffix}"
        _write_clips(recording, directory, seconds, suffix)
        rows.append([name, *_measure_batch(directory, work / "archive-results")])
    print_table([f"{_FILE_COUNT} files of", "One core", "Two cores", "Speed-up", "Second run"], rows)
    delays = measure_live_delays(_write_live_input(recording, work / "live.wav", 48000))
    rows = [[kind, str(len(each)), f"{np.median(each):.2f} s", f"{max(each):.2f} s"] for kind, each in delays.items()]
    print_table(["Live line", "Lines", "Median delay, in audio", "Maximum"], rows)
