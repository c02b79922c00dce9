"""Rendering reels, and decoding media with the `ffmpeg` program as an oracle."""

import json
import subprocess

import numpy as np

from fxplugins.media.export.annotations import TimedItem
from fxplugins.media.export.excerpts import render_reel
from fxplugins.media.selection import AudioSelection
from helpers.commands import find_program

ORACLE_RATE = 48000


def create_reel(source, intervals, suffix=".mp4", *, track=None, channel=None, **options):
    """Render `intervals` of `source` beside it, and return the path."""
    path = source.with_name(f"reel{suffix}")
    excerpts = [TimedItem(start, end, "") for start, end in intervals]
    render_reel(source, AudioSelection.parse(track, channel), excerpts, path, **options)
    return path


def create_lavfi_inputs(*graphs):
    """Return the `ffmpeg` arguments that add each filter graph as an input."""
    return [argument for graph in graphs for argument in ("-f", "lavfi", "-i", graph)]


def read_ffmpeg_output(path, *arguments):
    command = [find_program("ffmpeg"), "-nostdin", "-v", "error", "-i", f"file:{path}", *map(str, arguments), "-"]
    return subprocess.check_output(command)


def run_ffprobe(path, *arguments):
    """Return the streams, chapters and format of a file."""
    sections = ["-show_streams", "-show_chapters", "-show_format", *arguments]
    return json.loads(subprocess.check_output([find_program("ffprobe"), "-v", "error", "-of", "json", *sections, path]))


def list_streams(path, codec_type):
    return [stream for stream in run_ffprobe(path)["streams"] if stream["codec_type"] == codec_type]


def decode_audio(path, track=1):
    """Return the (channels, n) samples of an audio track at `ORACLE_RATE`."""
    channel_count = list_streams(path, "audio")[track - 1]["channels"]
    data = read_ffmpeg_output(path, "-map", f"0:a:{track - 1}", "-ar", ORACLE_RATE, "-f", "f32le")
    return np.frombuffer(data, np.float32).reshape(-1, channel_count).T


def decode_video(path, filters="null"):
    """Return the (frames, height, width, 3) RGB values that FFmpeg displays, with the display matrix applied."""
    data = read_ffmpeg_output(path, "-vf", filters, "-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe")
    header = b"\n".join(data.split(b"\n", 3)[:3]) + b"\n"
    width, height = map(int, header.split()[1:3])
    images = np.frombuffer(data, np.uint8).reshape(-1, len(header) + width * height * 3)
    return images[:, len(header) :].reshape(-1, height, width, 3).astype(float)


def find_peak_frequency(samples, rate=ORACLE_RATE):
    """Return the strongest frequency, rounded to 10 Hz."""
    return round(abs(np.fft.rfft(samples)).argmax() * rate / len(samples), -1)


def measure_amplitude(samples, frequency, rate=ORACLE_RATE):
    """Return the amplitude of one sinusoid in each channel."""
    times = np.arange(samples.shape[-1]) / rate
    return 2 * abs((samples * np.exp(2j * np.pi * frequency * times)).mean(axis=-1))
