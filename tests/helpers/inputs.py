"""Helpers for the end-to-end tests of unusual inputs."""

import bz2
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import demo
import numpy as np

RATE = demo.RATE
DURATION_SECONDS = 13
START, END = demo.APPLAUSE[0]
INTERVALS = [(6, 7.5), (7.5, 9), (9, 11)]


def write_labels(media, intervals, label="clapping", shift=0):
    path = media.with_suffix(".txt")
    path.write_text("".join(f"{start + shift}\t{end + shift}\t{label}\n" for start, end in intervals), "utf-8")
    return path


def create_commands(media, output_directory):
    """Return the arguments of the commands besides `detect` that read audio, by name."""
    reel, page = output_directory / "reel.wav", output_directory / "page.html"
    return {
        "highlights": ["highlights", "--reel", reel, "--report", page, "--", media],
        "view": ["view", "--no-open", "-o", output_directory / "show.sv", "--", media],
        "train": ["train", "--out", output_directory / "class", "clapping", "--", media],
        "train-pack": ["train-pack", "--out", output_directory / "pack", "mine", "--", Path(media).parent],
    }


def read_page_data(path):
    return json.loads(re.search(r'(\{"duration".*\})\s*</script>', path.read_text("utf-8"))[1])


def read_session_audio_path(path):
    model = ElementTree.fromstring(bz2.decompress(path.read_bytes())).find("data/model[@type='wavefile']")
    return Path(model.get("file"))


def assert_holds_applause(samples, reference, start):
    """Assert that the applause of `reference` begins `start` seconds into `samples`, by correlating envelopes."""

    def compute_envelope(audio, offset):
        return audio[round(offset * RATE) :][: 4 * RATE].reshape(-1, RATE // 20).std(axis=1)

    assert np.corrcoef(compute_envelope(samples, start), compute_envelope(reference, START))[0, 1] > 0.8


def snapshot_files(directory):
    """Return the content of every file below `directory`, by path."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
