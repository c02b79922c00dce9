"""Keeps a directory of result files up to date with a set of media files."""

import errno
import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fxplugins.batch.config_hash import compute_result_hash
from fxplugins.batch.detection import detect_sources
from fxplugins.batch.jobs import JobFailure, Runner, compute_checksum
from fxplugins.batch.locking import lock_directory
from fxplugins.batch.manifest import InputFingerprint, ResultManifest, ResultRecord, compute_fingerprint
from fxplugins.batch.naming import assign_result_names, get_default_name
from fxplugins.batch.runners import create_runner
from fxplugins.detection.detector import Detector
from fxplugins.media.discovery import Input, find_inputs
from fxplugins.media.selection import AudioSelection, NumberChoice
from fxplugins.outputs import check_output_directory
from fxregistry.contract.components import Writer
from fxregistry.contract.results import Result
from fxregistry.errors import format_error
from fxregistry.registry import get_by_name
from fxregistry.storage.files import replace_atomically

type State = Literal["written", "current", "kept", "failed"]

_DISK_FULL_ERRORS = {errno.ENOSPC, errno.EDQUOT}


@dataclass(frozen=True)
class Outcome:
    """The status of one input.

    The state `kept` means that the user wrote or edited the file at `target`, so it was not replaced. `notes` has
    warnings about the input or the result's name, or the cause of a failure.
    """

    source: str
    target: Path
    state: State
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Entry:
    """An input, with its result's path relative to the output directory."""

    media_input: Input
    fingerprint: InputFingerprint
    name: str


class Archive:
    """Media files, and an output directory that has one result file for each.

    Parameters
    ----------
    inputs
        One or several media files, or directories to search recursively.
    folder
        The output directory.
    writer
        An output format, or its name.
    track, channel
        The audio tracks and channels to analyse, as in `Detector.detect`.
    layer
        A derived layer to write instead of the events.
    force
        Analyse an input even if its result is current.
    overwrite
        Replace files that the user wrote or edited.
    """

    def __init__(
        self,
        inputs: str | Path | Iterable[str | Path],
        folder: str | Path,
        detector: Detector,
        writer: Writer | str = "audacity",
        *,
        track: NumberChoice = None,
        channel: NumberChoice = None,
        layer: str | None = None,
        force: bool = False,
        overwrite: bool = False,
    ) -> None:
        self.inputs = find_inputs([inputs] if isinstance(inputs, str | Path) else inputs)
        self._output_directory = Path(folder)
        self._detector = detector
        self._selection = AudioSelection.parse(track, channel)
        self._writer = get_by_name(detector.registry.writers, writer, "format") if isinstance(writer, str) else writer
        self._select_layer = detector.layer(layer)
        self._config_hash = compute_result_hash(detector, self._writer, self._selection, layer)
        self._force = force
        self._overwrite = overwrite

    def update(
        self, *, jobs: int | None = None, scheduler: str | None = None, warn: Callable[[str], None] = warnings.warn
    ) -> Generator[Outcome]:
        """Write the missing and stale results, on `jobs` cores or a Dask cluster, and yield each input's outcome.

        `warn` receives a message whenever the run has to wait, for another run or for a cluster's workers.
        """
        runner = create_runner(self._detector.registry, jobs, scheduler, warn)
        if not self._output_directory.is_dir():
            check_output_directory(self._output_directory)
            self._output_directory.mkdir(parents=True, exist_ok=True)
        with lock_directory(self._output_directory, warn):
            yield from self._update_results(runner)

    def _update_results(self, runner: Runner) -> Generator[Outcome]:
        manifest = ResultManifest(self._output_directory)
        stale_entries = []
        for entry in self._create_entries(manifest):
            if state := self._get_skip_state(manifest, entry):
                yield self._create_outcome(entry, state)
            else:
                stale_entries.append(entry)
        if not stale_entries:
            return
        check_output_directory(self._output_directory)
        manifest.check_writable()
        # Largest first: a long file that started last would leave the other cores idle.
        stale_entries.sort(key=lambda entry: -entry.fingerprint.size)
        sources = [entry.media_input.source for entry in stale_entries]
        with closing(detect_sources(runner, self._detector, sources, **self._selection.to_settings())) as outputs:
            for index, output in outputs:
                yield self._write_result(manifest, stale_entries[index], output)
        manifest.compact_file()

    def _create_entries(self, manifest: ResultManifest) -> list[_Entry]:
        resolved_directory = self._output_directory.resolve()
        fingerprints = [compute_fingerprint(media_input.source, resolved_directory) for media_input in self.inputs]
        names = assign_result_names(self.inputs, fingerprints, self._output_directory, self._writer.extension, manifest)
        return list(map(_Entry, self.inputs, fingerprints, names, strict=True))

    def _get_skip_state(self, manifest: ResultManifest, entry: _Entry) -> State | None:
        """Return `kept` or `current` if the entry's result must not be written, and otherwise None."""
        try:
            data = (self._output_directory / entry.name).read_bytes()
        except FileNotFoundError, NotADirectoryError:
            return None
        except OSError:
            return None if self._overwrite else "kept"
        if not manifest.is_generated(entry.name, data):
            return None if self._overwrite else "kept"
        record = manifest.records[entry.name]
        is_current = (
            entry.fingerprint.has_same_contents(record.fingerprint)
            and record.config_hash == self._config_hash
            and record.checksum == compute_checksum(data)
        )
        return "current" if is_current and not self._force else None

    def _write_result(self, manifest: ResultManifest, entry: _Entry, output: Result | JobFailure) -> Outcome:
        if isinstance(output, JobFailure):
            return self._create_outcome(entry, "failed", output.message)
        # The user may have edited the file since the run started.
        if self._get_skip_state(manifest, entry) == "kept":
            return self._create_outcome(entry, "kept")
        source = entry.media_input.source
        # If a plugin failed, the other classes' events are written, but the result is never current.
        config_hash = "" if output.failures else self._config_hash
        try:
            data = self._writer.render(self._select_layer(output)).encode(errors="replace")
            with replace_atomically(self._output_directory / entry.name) as temporary_path:
                temporary_path.write_bytes(data)
                # The record precedes the rename, so a kill cannot leave a result that looks like the user's file.
                manifest.append_record(ResultRecord(entry.name, entry.fingerprint, config_hash, compute_checksum(data)))
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL_ERRORS:
                # Every later result would be computed and then lost.
                raise
            return self._create_outcome(entry, "failed", f"{source}: {format_error(error)}")
        if output.failures:
            return self._create_outcome(entry, "failed", *(f"{source}: {failure}" for failure in output.failures))
        notes = list(output.notes)
        default_name = get_default_name(entry.media_input, self._writer.extension)
        if entry.name != default_name:
            notes.append(f"{default_name} is already in use, so the result is {entry.name}")
        return self._create_outcome(entry, "written", *notes)

    def _create_outcome(self, entry: _Entry, state: State, *notes: str) -> Outcome:
        return Outcome(entry.media_input.source, self._output_directory / entry.name, state, notes)
