"""Counts the verdicts on a label, trains a class from them, and installs it."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from fxplugins.formats.label_intervals import normalise_label
from fxplugins.formats.review import Review
from fxplugins.intervals import merge_intervals, sum_durations
from fxplugins.training.saving import install_class
from fxplugins.training.trainer import train_from_intervals
from fxplugins.web.review.recording import Recording
from fxplugins.web.review.session import Session
from fxregistry.contract.training import Metrics
from fxregistry.registry import Registry


def count_verdicts(session: Session, label: str) -> dict[str, float]:
    """Return the verdict counts of `label`, and the seconds in ranges. Relabelling rejects the detected label."""
    counts: Counter[str] = Counter()
    range_seconds = 0.0
    for review in _read_reviews(session).values():
        range_seconds += sum_durations(merge_intervals((r.start, r.end) for r in review.ranges))
        for event in review.events:
            if normalise_label(event.label) == normalise_label(label):
                counts[event.verdict] += 1
            elif event.detection and normalise_label(event.detection.label) == normalise_label(label):
                counts["unsure" if event.verdict == "unsure" else "rejected"] += 1
    return {"accepted": counts["accepted"], "rejected": counts["rejected"], "rangeSeconds": range_seconds}


def train_class(session: Session, label: str) -> dict[str, Any]:
    """Train or adapt `label` from every review file, run it in the session, and return its metrics."""
    partitions = {recording.path: review.get_intervals(label) for recording, review in _read_reviews(session).items()}
    # A label that is in several packs is shown as PACK/LABEL. A new one joins the first pack.
    existing = next((each for each in session.detector.classes if label in {each.label, each.name}), None)
    result = train_from_intervals(
        existing.label if existing else label,
        {path: partition for path, partition in partitions.items() if partition.positive or partition.negative},
        pack=existing.pack if existing else session.detector.packs[0].name,
        selection=session.selection,
        registry=session.detector.registry,
    )
    session.add_trained_class(label, result.sound)
    confusions = [
        f"It also detects {each.detected_count} of the {each.example_count} examples of {each.label}."
        for each in result.confusions
    ]
    return {
        "label": label,
        "metrics": _encode_metrics(result.figures),
        "baseline": _encode_metrics(result.before),
        "notes": result.notes + confusions,
    }


def install_trained_class(session: Session, label: str) -> str:
    """Install `session.trained_classes[label]`, and return a message that names its directory."""
    installation = install_class(Registry(session.detector.registry.home), session.trained_classes[label])
    sentences = [f"Installed in {installation.directory}."]
    if installation.backup_path:
        sentences.append(f"The previous class was backed up to {installation.backup_path}.")
    sentences += [f"Plugin {failure.source}: {failure.cause}." for failure in installation.failures]
    return " ".join(sentences)


def _read_reviews(session: Session) -> dict[Recording, Review]:
    return {each: each.log.read_snapshot()[1] for each in session.recordings.values() if each.log.path.exists()}


def _encode_metrics(metrics: Metrics | None) -> dict[str, float] | None:
    return None if metrics is None else asdict(metrics) | {"f1": metrics.f1}
