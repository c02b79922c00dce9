"""Reading a directory of labelled recordings as references for a pack's classes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from fxplugins.evaluation.alignment import rename_events
from fxplugins.formats.label_intervals import drop_ignored_events, normalise_label
from fxplugins.formats.sidecars import RecordingLabels, pair_labels
from fxplugins.media.discovery import find_media_files
from fxregistry.errors import UsageError
from fxregistry.registry import Registry

_MAX_REPORTED_LABELS = 10


def read_references(
    directory: Path, labels: Sequence[str], registry: Registry, warn: Callable[[str], None]
) -> dict[Path, RecordingLabels]:
    """Return each labelled recording's events of `labels`, respelled as in `labels`. At least one has an event."""
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory; name one that holds recordings and their label files")
    pairing = pair_labels(find_media_files(directory), registry, warn, label_paths=[directory])
    pairing.check_unpaired()
    labels_by_path = {path: each for path, each in pairing.labels.items() if each}
    if not labels_by_path:
        raise UsageError(f"{directory} holds no recording with labels, such as show.wav with show.txt")
    if unlabelled := [path for path in pairing.labels if path not in labels_by_path]:
        warn(f"left out, with no labels: {len(unlabelled)} recordings, such as {unlabelled[0]}")
    spellings = {normalise_label(label): label for label in labels}

    def respell_label(label: str) -> str | None:
        return label if label in labels else spellings.get(normalise_label(label))

    references = {
        path: replace(each, events=rename_events(each.events, respell_label)) for path, each in labels_by_path.items()
    }
    if not any(drop_ignored_events(each.events) for each in references.values()):
        found = sorted({event.label for each in labels_by_path.values() for event in each.events})
        raise UsageError(
            f"no label in {directory} ({_list_labels(found)}) is a class to tune ({_list_labels(labels)}); see --pack"
        )
    return references


def _list_labels(labels: Sequence[str]) -> str:
    return ", ".join(labels[:_MAX_REPORTED_LABELS]) + (", ..." if len(labels) > _MAX_REPORTED_LABELS else "") or "none"
