"""Write the fixtures of test_golden.py with the installed fxplugins: `python generate_fixtures.py DIRECTORY`.

`fixtures/` was written by release 0.1.0 and stands for what its users have on disk, so never regenerate it.
To pin a later release, write another directory.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

import fxplugins

sys.path.append(str(Path(__file__).parents[2] / "examples"))
import demo

SAMPLE_RATE = 16000
FEATURE_STRIDE = 29
PACK_COPIES = {"highlights": "golden", "classic": "golden-classic", "tennis": "golden-tennis"}
# pack: the labels to report, or None for all.
DETECTION_CASES = {
    "highlights": ["whistle", "laughter"],
    "golden": None,
    "golden-classic": None,
    "golden-tennis": None,
    "toy": None,
}


def run_fxplugins(*arguments):
    subprocess.run([sys.executable, "-m", "fxplugins", *map(str, arguments)], check=True)


def synthesise_programme(seed):
    """Return 16 s of audio and its events: applause, three whistles and three hits, over a tune or near silence."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 3e-4, 16 * SAMPLE_RATE)
    samples[: 2 * SAMPLE_RATE] += demo.synthesise_programme()[: 2 * SAMPLE_RATE]
    events = []

    def add_event(label, start, waveform):
        samples[round(start * SAMPLE_RATE) :][: len(waveform)] += waveform
        events.append(fxplugins.Event(start, start + len(waveform) / SAMPLE_RATE, label))

    add_event("applause", 2, 0.06 * demo.synthesise_applause(4, rng))
    times = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    for start in (7, 10, 13):
        frequency = rng.uniform(2500, 3100) + 150 * np.sin(2 * np.pi * rng.uniform(25, 35) * times)
        add_event("whistle", start, 0.2 * np.sin(2 * np.pi * np.cumsum(frequency) / SAMPLE_RATE))
        add_event("ball_hit", start + 2, 0.2 * rng.normal(size=1280) * np.exp(-np.arange(1280) / 400))
    return samples, events


def write_labelled_recordings(directory, renamed_labels):
    directory.mkdir()
    for seed in (1, 2, 3):
        samples, events = synthesise_programme(seed)
        soundfile.write(directory / f"{seed}.wav", samples, SAMPLE_RATE)
        rows = (f"{event.start}\t{event.end}\t{renamed_labels.get(event.label, event.label)}\n" for event in events)
        (directory / f"{seed}.txt").write_text("".join(rows))
    return directory


def write_home(home, work_directory):
    """Write copies of the bundled packs, trained and adapted classes, a trained pack, and settings."""
    recordings = write_labelled_recordings(work_directory / "recordings", {})
    run_fxplugins("train", "classic/applause", recordings)
    registry = fxplugins.Registry()
    for original, name in PACK_COPIES.items():
        classes = [replace(entry.sound, pack=name, replaces=False) for entry in registry.members(original)]
        if original == "classic":
            adapted = registry.classes["classic/applause"]
            classes.append(replace(adapted.replaced.sound, pack=name, label="released_applause"))
        fxplugins.write_pack(replace(registry.pack(original), name=name), classes, home / "plugins" / name)
    run_fxplugins("remove", "classic/applause")
    (home / "removed").move(work_directory / "removed")
    run_fxplugins("train", "whistle", recordings)
    run_fxplugins("train", "laughter", write_labelled_recordings(work_directory / "adapted", {"whistle": "laughter"}))
    run_fxplugins("train-pack", "toy", recordings, "--components", 2)
    run_fxplugins("configure", "golden/applause", "--cost-ratio", 3)
    run_fxplugins("disable", "golden/cheer")
    for lock in home.glob("*.lock"):
        lock.unlink()


def write_features(directory):
    front_ends = fxplugins.Registry().front_ends
    features = {
        name: fxplugins.features(fxplugins.load_audio(directory / "programme.flac", front_end.grid.rate), front_end)
        for name, front_end in front_ends.items()
    }
    np.savez_compressed(directory / "features.npz", **{name: rows[::FEATURE_STRIDE] for name, rows in features.items()})


def write_results(directory):
    (directory / "results").mkdir()
    for pack, labels in DETECTION_CASES.items():
        detector = fxplugins.Detector(pack, only=labels)
        result = detector.detect("programme.flac")
        result = replace(result, models=tuple(replace(model, source="stored") for model in result.models))
        curves = tuple(replace(curve, values=curve.values[:200]) for curve in result.curves)
        text = detector.registry.writers["json"].render(replace(result, curves=curves))
        (directory / f"results/{pack}.json").write_text(json.dumps(json.loads(text)) + "\n")


def write_formats(directory):
    """Render, in each format, the events that test_golden.py reads back from results/toy.json."""
    (directory / "formats").mkdir()
    detector = fxplugins.Detector("toy", curves=False)
    result = detector.detect("programme.flac")
    events = fxplugins.read_labels(directory / "results/toy.json", detector.registry)
    models = tuple(replace(model, source="stored") for model in result.models)
    result = replace(result, events=tuple(events), layers={}, models=models)
    for name, writer in detector.registry.writers.items():
        (directory / f"formats/{name}.{writer.extension}").write_bytes(writer.render(result).encode())


def write_ledger(directory):
    run_fxplugins("detect", "programme.flac", "--pack", "golden", "--format", "audacity", "--out-dir", "archive")
    ledger = directory / "archive/.fxplugins-ledger"
    ledger.write_text(ledger.read_text().replace(str(directory), "/recordings"))


def write_vamp_manifest(directory, work_directory):
    """Store the manifest with placeholders for the two paths in it."""
    home = (directory / "home").copy(work_directory / "home")
    os.environ["FXPLUGINS_HOME"] = str(home)
    run_fxplugins("disable", *PACK_COPIES)
    run_fxplugins("vamp", "install", "--dir", work_directory / "vamp")
    manifest = (work_directory / "vamp/fxplugins.manifest").read_bytes()
    manifest = manifest.replace(os.fsencode(sys.executable), b"@PYTHON@").replace(bytes(home), b"@HOME@")
    (directory / "fxplugins.manifest").write_bytes(manifest)


def main(directory):
    directory.mkdir()
    os.chdir(directory)
    os.environ["FXPLUGINS_HOME"] = str(directory / "home")
    soundfile.write("programme.flac", synthesise_programme(0)[0], SAMPLE_RATE)
    with tempfile.TemporaryDirectory() as work_directory:
        write_home(directory / "home", Path(work_directory))
        write_features(directory)
        write_results(directory)
        write_formats(directory)
        write_ledger(directory)
        write_vamp_manifest(directory, Path(work_directory))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
