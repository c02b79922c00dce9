"""Replacing a result's events with those of a corrected label file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from fxplugins.formats.label_intervals import IGNORED_SUFFIX, normalise_label
from fxplugins.formats.reading import read_labels
from fxplugins.formats.review import REVIEW_SUFFIX, Review, ReviewedEvent, read_review
from fxplugins.methods.sequence.rallies import RALLY_LAYER, find_rallies
from fxplugins.methods.sequence.settings import PackSettings
from fxplugins.moments.labels import relabel_result, strip_pack_name
from fxplugins.moments.loudness import get_event_slice
from fxplugins.times import format_time
from fxregistry.contract.results import Event, Model, Result
from fxregistry.contract.sound_classes import SoundClass
from fxregistry.errors import LabelError
from fxregistry.registry import Registry

_BLANK_LABEL = "reaction"
_UNKNOWN_CLASS_COLOUR = "#8e6bbf"
# A label may start this many seconds after the decoded end, because decoders differ in their padding.
_END_TOLERANCE_SECONDS = 1.0


@dataclass(frozen=True)
class Corrections:
    """A label file, which replaces every detection, or a review, which keeps those that have no verdict."""

    path: Path
    events: Sequence[Event]
    review: Review | None = None

    def apply(self, result: Result, registry: Registry) -> Result:
        """Return `result` with the corrected events, a model for each of their labels, and the rallies among them.

        Confidence curves are dropped, so that an event that the detector missed counts in full.
        """
        events = self.events
        if self.review:
            # A verdict is about the sound, whichever packs ran beside its class then or run now.
            result = relabel_result(result, {m.label: strip_pack_name(m.label, registry) for m in result.models})
            events = _strip_review_pack_names(self.review, registry).correct_detections(result.events)
        if late := [event for event in events if event.start > result.duration + _END_TOLERANCE_SECONDS]:
            start, end = format_time(late[0].start), format_time(result.duration)
            raise LabelError(f"{self.path}: an event starts at {start}, after the recording ends at {end}")
        models = {normalise_label(model.label): model for model in result.models}
        corrected = []
        for event in events:
            label = event.label or _BLANK_LABEL
            if (key := normalise_label(label)) not in models:
                models[key] = _create_model(label, registry)
            if event.start < result.duration:
                corrected.append(replace(event, end=min(event.end, result.duration), label=models[key].label))
        curves = tuple(curve for curve in result.curves if curve.kind != "confidence")
        result = replace(result, events=tuple(sorted(corrected)), models=tuple(models.values()), curves=curves)
        return replace(result, layers=_derive_rallies(result))


def read_corrections(path: Path, registry: Registry, recording: str) -> Corrections:
    """Read a label file or a review file. Ignored time, whose label ends in "?", holds no event."""
    if path.suffix.lower() == REVIEW_SUFFIX:
        review = read_review(path)
        return Corrections(path, review.get_accepted_events(), review)
    events = read_labels(path, registry, recording=recording)
    return Corrections(path, [event for event in events if not event.label.endswith(IGNORED_SUFFIX)])


def find_classes_by_label(label: str, classes: Iterable[SoundClass]) -> list[SoundClass]:
    """Return the classes that `label` names, as LABEL or PACK/LABEL. An exact match hides those in another case."""
    key = normalise_label(label)
    matches = [each for each in classes if key in (normalise_label(each.label), normalise_label(each.name))]
    return [each for each in matches if label in (each.label, each.name)] or matches


def _strip_review_pack_names(review: Review, registry: Registry) -> Review:
    items = dict(review.items)
    for item_id, item in review.items.items():
        if isinstance(item, ReviewedEvent):
            detection = item.detection
            if detection:
                detection = structs.replace(detection, label=strip_pack_name(detection.label, registry))
            items[item_id] = structs.replace(item, label=strip_pack_name(item.label, registry), detection=detection)
    return replace(review, items=items)


def _derive_rallies(result: Result) -> dict[str, tuple[Event, ...]]:
    if RALLY_LAYER not in result.layers or not (level := result.level) or not len(level.values):
        return {}
    strokes, crowd = (tuple(m.label for m in result.models if m.role == role) for role in ("stroke", "crowd"))
    powers = [float(level.values[get_event_slice(level, event)].mean()) for event in result.events]
    return {RALLY_LAYER: find_rallies(result.events, powers, PackSettings(strokes=strokes, crowd=crowd))}


def _create_model(label: str, registry: Registry) -> Model:
    """Describe a label that the analysis did not report. It is a highlight unless a class of that name is not."""
    same_label_classes = find_classes_by_label(label, (entry.sound for entry in registry.classes.values()))
    is_highlight = all(each.highlight for each in same_label_classes)
    colour = same_label_classes[0].colour if same_label_classes else _UNKNOWN_CLASS_COLOUR
    return Model(label, colour, False, "", "", "", 1.0, highlight=is_highlight)
