"""Default settings beside the peer on every evaluation set, and the reliability of confidences and boundaries."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fxplugins
from benchmarks.harness import FXPLUGINS, get_peer_command, print_table, run_scorer, score_presence, time_command
from fxplugins import Event

_SETS = ("wild", "wild_timed", "calls", "crowd", "stage", "shows", "ambience", "quiet")
_REACTIONS = ("laughter", "applause", "cheer")
_CONFIDENCE_EDGES = (0, 0.5, 0.7, 0.9, 0.99, 1.01)
_HEADER = (
    "",
    "`wild` F1",
    "`wild` recall",
    "`wild_timed` F1",
    "`calls` laughs",
    "`calls` false alarm rate",
    "`crowd` found",
    "`stage` F1",
    "`shows` F1",
    "`shows` F1 by class",
    "`ambience` false alarms",
    "`quiet` false alarms",
)


def detect_set(directory: Path, output_directory: Path, *options: str) -> Path:
    time_command([FXPLUGINS, "detect", directory, *options, "--format", "audacity", "--out-dir", output_directory])
    return output_directory


def _count_found(data: Path, reference: Path, estimate: Path, *labels: str) -> str:
    """Return how many reference intervals of `labels` an event of the same label overlaps, and their count."""
    names = [event.label for path in reference.glob("*.txt") for event in fxplugins.read_labels(path)]
    found = sum(score_presence(data, reference, estimate, label).recall * names.count(label) for label in labels)
    return f"{found:.0f} of {sum(map(names.count, labels))}"


def _measure_detector(data: Path, estimates: Path) -> Iterator[str]:
    def get_figures(name: str) -> list[str]:
        return re.findall(r"(?:F1|alarms:) ([\d.]+)", run_scorer(data, data / name, estimates / name))

    wild, calls = (score_presence(data, data / name, estimates / name, "laughter") for name in ("wild", "calls"))
    yield from (f"{wild.f1:.3f}", f"{wild.recall:.3f}", get_figures("wild_timed")[-1])
    yield from (_count_found(data, data / "calls", estimates / "calls", "laughter"), f"{calls.false_alarm_rate:.3f}")
    yield _count_found(data, data / "crowd", estimates / "crowd", "applause", "cheer")
    *by_class, mean = get_figures("shows")
    yield from (get_figures("stage")[-1], mean, ", ".join(by_class), *get_figures("ambience"), *get_figures("quiet"))


def _iter_detector_rows(data: Path, work: Path) -> Iterator[list[str]]:
    for index, (name, options) in enumerate({"fxplugins": [], "fxplugins `--fast`": ["--fast"]}.items()):
        for set_name in _SETS:
            detect_set(data / set_name, work / str(index) / set_name, *options)
        yield [name, *_measure_detector(data, work / str(index))]
    if get_peer_command():
        for set_name in _SETS:
            time_command([*get_peer_command(), work / "peer" / set_name, *sorted((data / set_name).glob("*.opus"))])
        yield ["YAMNet", *_measure_detector(data, work / "peer")]


def _print_speech_table(data: Path, work: Path) -> None:
    wild, fewshot = (detect_set(data / name, work / name, "--pack", "everyday") for name in ("wild", "fewshot"))
    recall = score_presence(data, data / "wild", wild, "speech").recall
    false_alarm_rate = score_presence(data, data / "fewshot", fewshot, "speech").false_alarm_rate
    print_table(
        ["Class", "Recall on `wild`", "False alarm rate on `fewshot`"],
        [["speech", f"{recall:.3f}", f"{false_alarm_rate:.3f}"]],
    )


def _compute_overlap(first: Event, second: Event) -> float:
    return max(min(first.end, second.end) - max(first.start, second.start), 0)


def _print_reliability_table(data: Path) -> None:
    # A cost ratio near zero accepts every candidate, so that low confidences are checked too.
    detector = fxplugins.Detector(cost_ratios=dict.fromkeys(_REACTIONS, 1e-6), curves=False)
    candidates, start_errors, end_errors = [], [], []
    for path in sorted(path for name in ("shows", "quiet") for path in (data / name).glob("*.opus")):
        reference = fxplugins.read_labels(path.with_suffix(".txt"), detector.registry)
        for event in detector.detect(path).events:
            overlapping = [each for each in reference if _compute_overlap(each, event)]
            matches = [each for each in overlapping if each.label == event.label]
            if matches or all(each.label != f"{event.label}?" for each in overlapping):
                candidates.append((event.confidence, bool(matches)))
            is_close = len(matches) == 1 and _compute_overlap(matches[0], event) > matches[0].duration / 2
            if is_close and event.confidence >= 0.5:
                start_errors.append(abs(event.start - matches[0].start))
                end_errors.append(abs(event.end - matches[0].end))
    confidences, is_true = np.array(candidates).T
    bins = np.digitize(confidences, _CONFIDENCE_EDGES)
    rows = []
    for index in np.unique(bins):
        in_bin = bins == index
        name = f"{_CONFIDENCE_EDGES[index - 1]} to {min(_CONFIDENCE_EDGES[index], 1)}"
        rows.append([name, in_bin.sum(), f"{confidences[in_bin].mean():.2f}", f"{is_true[in_bin].mean():.2f}"])
    print_table(["Confidence", "Candidates", "Mean confidence", "Fraction that are true"], rows)
    errors = f"start {np.median(start_errors):.2f} s, end {np.median(end_errors):.2f} s"
    print(f"Median boundary error over {len(start_errors)} events: {errors}\n")


def run(data: Path, work: Path) -> None:
    header, *rows = zip(_HEADER, *_iter_detector_rows(data, work / "accuracy"), strict=True)
    print_table(header, rows)
    _print_speech_table(data, work / "everyday")
    _print_reliability_table(data)
