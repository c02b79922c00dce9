"""Reading a label file of any registered format."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fxplugins.formats.recording_names import match_recordings
from fxregistry.contract.results import Event
from fxregistry.errors import FxError, LabelError, format_error
from fxregistry.registry import Registry


def read_labels(
    path: str | Path, registry: Registry | None = None, *, recording: str | Path | None = None, keep_order: bool = False
) -> list[Event]:
    """Return a label file's events, sorted by start unless `keep_order` is set.

    `recording` selects from a file that covers several recordings.
    A point label has `end == start`, a blank label is "", and a label that ends in "?" marks ignored time.
    """
    return select_recording(read_label_file(path, registry, keep_order=keep_order), recording, Path(path))


def read_label_file(
    path: str | Path, registry: Registry | None = None, *, keep_order: bool = False
) -> dict[str, list[Event]]:
    """Return sorted events by recording name. The name is "" if the file states none. Labels are NFC."""
    path, registry = Path(path), registry or Registry()
    collect = list if keep_order else sorted
    suffixes = ", ".join(sorted(get_label_suffixes(registry)))
    last_error: FxError = LabelError(f"{path}: it is not a label file; those end in {suffixes}")
    # Plugins precede the built-in readers, and decline a file by raising LabelError.
    for reader in reversed(registry.label_readers.values()):
        if (path.suffix.lower() or ".txt") in reader.suffixes:
            try:
                content = reader.read(path)
                events_by_name = content if isinstance(content, Mapping) else {"": content}
                return {name: collect(map(_compose_label, events)) for name, events in events_by_name.items()}
            except FxError as error:
                last_error = error
            except OSError as error:
                raise LabelError(format_error(error)) from error
            except Exception as error:
                raise LabelError(f"{path}: the reader {reader.name} failed: {format_error(error)}") from error
    raise last_error


def select_recording(
    events_by_name: Mapping[str, list[Event]], recording: str | Path | None, path: Path
) -> list[Event]:
    """Return the events of `recording` from the content of the label file `path`."""
    if len(events_by_name) <= 1:
        return next(iter(events_by_name.values()), [])
    if recording is None:
        first, second, *_ = events_by_name
        raise LabelError(f"{path}: it holds the labels of several recordings, such as {first} and {second}")
    if not (matches := match_recordings(events_by_name, [Path(recording)], path)):
        raise LabelError(f"{path}: it holds the labels of several recordings, and {recording} is not among them")
    return events_by_name[matches[Path(recording)]]


def _compose_label(event: Event) -> Event:
    if unicodedata.is_normalized("NFC", event.label):
        return event
    return replace(event, label=unicodedata.normalize("NFC", event.label))


def get_label_suffixes(registry: Registry) -> set[str]:
    return {suffix for reader in registry.label_readers.values() for suffix in reader.suffixes}
