"""Presence F1 on `fewshot` from ten clips a class, and time and memory on 500 clips."""

from collections import defaultdict
from pathlib import Path

import fxplugins
from benchmarks.harness import FXPLUGINS, print_table, time_command
from benchmarks.new_sounds import list_stage_labels
from fxplugins.training.saving import install_class

_EXAMPLE_COUNT = 10
_MANY_CLIPS = 500


def run(data: Path, work: Path) -> None:
    rows = measure_presence(data, work)
    print_table(["Sound", "Recall", "False alarm rate", "F1", "Events on `stage`"], rows)
    clips = sorted((data / "clips/laughter").glob("*.opus"))[:_MANY_CLIPS]
    timing = time_command([FXPLUGINS, "train", "many", *clips, "--out", work / "many-clips"])
    print(f"Training on {len(clips)} clips takes {timing.seconds:.1f} s and {timing.megabytes:.0f} MB.\n")


def split_clip_name(path: Path) -> tuple[str, str]:
    """Return the label and the source recording of a clip of `fewshot`."""
    label, group, _ = path.stem.split("__")
    return label, group


def measure_presence(data: Path, work: Path) -> list[list[str]]:
    """Train the classes in turn, each on one clip of its first ten recordings, and test on the other recordings."""
    paths = sorted((data / "fewshot").glob("*.opus"))
    examples: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    for path in paths:
        label, group = split_clip_name(path)
        if len(examples[label]) < _EXAMPLE_COUNT:
            examples[label].setdefault(group, path)
    registry = fxplugins.Registry()
    for label, clips in examples.items():
        # The copies have no label file, so they count as clips.
        (directory := work / f"few-shot-{label}").mkdir()
        for path in clips.values():
            path.copy_into(directory)
        install_class(registry, fxplugins.train(label, [directory], registry=registry).sound)
    detector = fxplugins.Detector(only=examples, curves=False)
    trials = [
        (label, {event.label for event in detector.detect(path).events})
        for path, (label, group) in zip(paths, map(split_clip_name, paths), strict=True)
        if group not in examples[label]
    ]
    stage_labels = list_stage_labels(data, detector)
    rows, f1_scores = [], []
    for label in examples:
        hits = [label in detected for expected, detected in trials if expected == label]
        false_alarms = [label in detected for expected, detected in trials if expected != label]
        f1_scores.append(2 * sum(hits) / (sum(hits) + sum(false_alarms) + len(hits)))
        metrics = sum(hits) / len(hits), sum(false_alarms) / len(false_alarms), f1_scores[-1]
        rows.append([label, *(f"{value:.3f}" for value in metrics), str(stage_labels.count(label))])
    return [*rows, ["all", "", "", f"{sum(f1_scores) / len(f1_scores):.3f}", str(len(stage_labels))]]
