"""Classes trained from ten examples: F1 by time, false alarms, training time and the cost of many classes."""

from dataclasses import replace
from pathlib import Path

import fxplugins
from benchmarks.harness import FXPLUGINS, print_table, time_command, time_fastest_run
from benchmarks.media import get_long_input
from fxplugins.evaluation.metrics import count_by_time

_MANY_CLASSES = 20


def run(data: Path, work: Path) -> None:
    hour = get_long_input(data, work, "wav", 3600)
    bundled_seconds = time_fastest_run([FXPLUGINS, "detect", hour]).seconds
    labels = report_new_sounds(data)
    registry = fxplugins.Registry()
    for index in range(_MANY_CLASSES - len(registry.members("highlights"))):
        copy = replace(registry.find(labels[index % len(labels)]).sound, label=f"copy {index}")
        fxplugins.write_class(copy, registry.plugins_directory / copy.label)
    ratio = time_fastest_run([FXPLUGINS, "detect", hour]).seconds / bundled_seconds
    print(f"An hour with {_MANY_CLASSES} classes takes {ratio:.2f} times as long as with the bundled ones.\n")


def report_new_sounds(data: Path, *train_options: str) -> list[str]:
    """Train and install the classes of `newclass` in turn, print their metrics, and return their labels."""
    seconds = {
        directory.name: time_command(
            [FXPLUGINS, "train", directory.name, directory, "--replace", *train_options]
        ).seconds
        for directory in sorted((data / "newclass/examples").iterdir())
    }
    detector = fxplugins.Detector(only=seconds, curves=False)
    reference = fxplugins.read_labels(data / "newclass/mix.txt", detector.registry)
    events = detector.detect(data / "newclass/mix.opus").events
    stage_labels = list_stage_labels(data, detector)
    counts = {label: count_by_time(reference, events, label) for label in seconds}
    rows = [
        [
            label,
            *(f"{value:.3f}" for value in (own.recall, own.precision, own.f1)),
            stage_labels.count(label),
            f"{seconds[label]:.1f}",
        ]
        for label, own in counts.items()
    ]
    mean_f1 = sum(own.f1 for own in counts.values()) / len(counts)
    header = ["Sound", "Recall", "Precision", "F1", "Events on `stage`", "Training, s"]
    print_table(header, [*rows, ["all", "", "", f"{mean_f1:.3f}", len(stage_labels), ""]])
    return list(seconds)


def list_stage_labels(data: Path, detector: fxplugins.Detector) -> list[str]:
    """Return the label of each event on `stage`, which contains none of the trained sounds."""
    return [event.label for path in sorted((data / "stage").glob("*.opus")) for event in detector.detect(path).events]
