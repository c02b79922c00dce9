"""The events that `highlights`, `captions` and `cut` work on: detected by any pack, or read from `--events`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from fxplugins.cli.options import analyse_input, create_detector, get_class_names, split_names
from fxplugins.detection.detector import Detector
from fxplugins.detection.selection import split_pack_names
from fxplugins.formats.label_intervals import normalise_label
from fxplugins.moments.corrections import Corrections, find_classes_by_label, read_corrections
from fxplugins.moments.speech import add_speech_class, separate_speech
from fxregistry.contract.results import Curve, Result
from fxregistry.errors import UsageError, format_choices
from fxregistry.registry import Registry


@dataclass(frozen=True)
class EventSource:
    """A detector, and the corrections that `--events` applies to its result."""

    detector: Detector
    corrections: Corrections | None

    def analyse(
        self, source: str, track: str | None, channel: str | None, *, with_speech: bool = True
    ) -> tuple[Result, Curve | None]:
        """Return the result and, from the same pass, the confidence curve of speech."""
        detector = add_speech_class(self.detector) if with_speech else self.detector
        result, speech = separate_speech(analyse_input(detector, source, track, channel), self.detector)
        return self.corrections.apply(result, self.detector.registry) if self.corrections else result, speech


def create_event_source(
    registry: Registry,
    source: str,
    *,
    packs: list[str] | None,
    labels: Sequence[str],
    cost_ratios: list[str] | None,
    min_duration: float,
    fast: bool,
    events_path: Path | None,
) -> EventSource:
    """Build the detector for `labels`, adding the packs that have them. A label may also be one of `events_path`."""
    corrections = read_corrections(events_path, registry, source) if events_path else None
    file_labels = {normalise_label(event.label) for event in corrections.events} if corrections else set()
    class_names = []
    for label in labels:
        if name := _find_class_name(label, split_pack_names(packs), registry):
            class_names.append(name)
        elif normalise_label(label) not in file_labels:
            choices = format_choices(
                label, sorted({entry.sound.label for entry in registry.classes.values()} | file_labels)
            )
            raise UsageError(f"there is no class named {label!r}; {choices}")
    all_packs = [*(packs or []), *(name.partition("/")[0] for name in class_names)]
    detector = create_detector(registry, all_packs or None, class_names, cost_ratios, min_duration, fast=fast)
    return EventSource(detector, corrections)


def split_labels(texts: Sequence[str] | None, registry: Registry) -> list[str]:
    """Split the values of a LABEL,... option. A comma within a class's LABEL or PACK/LABEL does not split."""
    entries = registry.classes.values() if "," in "".join(texts or ()) else ()
    return split_names(*texts or (), known_names=get_class_names(entries))


def match_labels(labels: Collection[str], result: Result, registry: Registry) -> set[str]:
    """Return the result's labels that `labels` name. Either side may have the form PACK/LABEL."""
    pack_keys = set(map(normalise_label, registry.packs))

    def strip_pack_key(key: str) -> str:
        prefix, _, bare_key = key.partition("/")
        return bare_key if bare_key and prefix in pack_keys else key

    keys = set(map(normalise_label, labels))
    bare_keys = set(map(strip_pack_key, keys))
    return {
        model.label
        for model in result.models
        if (key := normalise_label(model.label)) in keys | bare_keys or strip_pack_key(key) in keys
    }


def _find_class_name(label: str, preferred_packs: Sequence[str], registry: Registry) -> str | None:
    """Return the label's `PACK/LABEL`: in a preferred pack if one has it, or else in the only pack that does."""
    preferred = [entry.sound for pack in preferred_packs for entry in registry.members(registry.pack(pack).name)]
    if matches := find_classes_by_label(label, preferred):
        return matches[0].name
    matches = find_classes_by_label(label, (entry.sound for entry in registry.classes.values()))
    if len(matches) > 1:
        raise UsageError(f"several packs have {label}; name one: {', '.join(each.name for each in matches)}")
    return matches[0].name if matches else None
