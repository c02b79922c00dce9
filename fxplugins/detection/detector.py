"""`Detector`: packs with their settings, and the one loop that decodes and analyses a recording."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fxplugins.detection.analysis import Analysis
from fxplugins.detection.selection import ClassGroup, ClassSelection
from fxplugins.detection.stream import Stream, convert_to_channels_first
from fxplugins.media.audio.decoding import open_media
from fxplugins.media.audio.mono import MonoResampler
from fxplugins.media.container import Source
from fxplugins.media.selection import AudioSelection, NumberChoice
from fxplugins.parallel import get_default_worker_count
from fxplugins.progress import Progress
from fxplugins.version import VERSION
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Setup
from fxregistry.contract.results import Change, Result
from fxregistry.contract.sound_classes import compute_digest
from fxregistry.errors import MediaError, UsageError
from fxregistry.registry import Registry, get_by_name

type ChangeCallback = Callable[[Change], None]
type AudioCallback = Callable[[Floats, int], None]

# The maximum audio that is buffered before analysis while a live pipe has more data ready.
_MAX_BUFFERED_SECONDS = 4.0


class Detector:
    """Selects classes and settings once, for any number of recordings.

    Parameters
    ----------
    pack
        The packs to run: a name, names separated by commas, or a list. None is the default pack.
    only
        The labels to report, or None for every enabled class.
    cost_ratios
        Cost ratios by label, which override the saved ones. A higher one lowers recall and reduces false alarms.
    min_duration
        Events shorter than this many seconds are dropped.
    curves
        Whether results include curves.
    workers
        Threads for each recording; by default one per core, up to four.
    fast
        Whether to skip the classes' verifiers.
    """

    def __init__(
        self,
        pack: str | Iterable[str] | None = None,
        *,
        only: Iterable[str] | None = None,
        cost_ratios: Mapping[str, float] | None = None,
        min_duration: float = 0.0,
        curves: bool = True,
        workers: int | None = None,
        fast: bool = False,
        registry: Registry | None = None,
    ) -> None:
        if not 0 <= min_duration < math.inf:
            raise UsageError(f"min_duration must be a finite number of seconds >= 0, got {min_duration}")
        if workers is not None and workers < 1:
            raise UsageError(f"workers must be >= 1, got {workers}")
        min_duration = _convert_to_builtin(min_duration)
        self.registry = registry or Registry()
        selection = ClassSelection(self.registry, pack, only, cost_ratios or {})
        self._groups = selection.group_classes()
        if not self._groups:
            raise UsageError("only must name at least one class; leave it out to report every class")
        self.packs = selection.packs
        self.classes = selection.classes
        self.models = selection.models
        self.curves = curves
        self.workers = workers or get_default_worker_count()
        # Without a verifier, `fast` changes nothing, and stored results stay current.
        fast = fast and any(sound_class.verifier for sound_class in self.classes)
        self.settings: dict[str, Any] = {
            "version": VERSION,
            "method": ",".join(each.method for each in self.packs),
            "pack_digest": ",".join(map(compute_digest, self.packs)),
            "enabled": {selection.get_label(each): compute_digest(each) for each in self.classes},
            "min_duration": min_duration,
        } | ({"fast": True} if fast else {})
        self.options: dict[str, Any] = {
            "pack": ",".join(each.name for each in self.packs),
            "only": sorted(selection.reported_names),
            "cost_ratios": {each.name: each.cost_ratio for each in self.classes},
            "min_duration": min_duration,
            "curves": curves,
            "workers": workers,
            "fast": fast,
        }

    @property
    def is_live(self) -> bool:
        """Whether every pack can report events before the recording ends."""
        return all(group.method.live for group in self._groups)

    @property
    def layers(self) -> dict[str, tuple[str, ...]]:
        """The names of the derived layers, each with the names of its events' values."""
        return {name: keys for group in self._groups for name, keys in group.method.layers(group.pack).items()}

    def get_curve_steps(self) -> dict[tuple[str, str], float]:
        """Return the seconds between the values of each curve, by (label, kind)."""
        return {
            (label, kind): step
            for group in self._groups
            for step in [group.method.start(self._create_setup(group)).grid.step]
            for label in group.reported_labels.values()
            for kind in group.method.curves
        }

    def stream(self, rate: int, *, live: bool = True, source: str = "") -> Stream:
        """Start an analysis of pushed blocks. Without `live` it is faster, and reports changes minutes late."""
        if live:
            self._check_live()
        empty_result = Result(
            source=source,
            duration=0.0,
            sample_rate=_convert_to_builtin(rate),
            pack=self.options["pack"],
            events=(),
            models=self.models,
            settings=self.settings,
        )
        analyses = [Analysis(self.registry, group, self._create_setup(group), live=live) for group in self._groups]
        return Stream(analyses, empty_result, measure_level=self.curves)

    def detect(
        self,
        source: Source | ArrayLike,
        *,
        rate: int | None = None,
        track: NumberChoice = None,
        channel: NumberChoice = None,
        progress: Progress | None = None,
        on_change: ChangeCallback | None = None,
        on_audio: AudioCallback | None = None,
    ) -> Result:
        """Analyse a media file, standard input ("-"), or samples at `rate`.

        `track` and `channel` select audio to mix: a number or a list, counted from 1, or "all" for every track.
        `progress` receives the seconds done, and the total if it is known.
        `on_change` makes the analysis of a file or a pipe live, and receives each start and end.
        `on_audio` receives the decoded audio of a file or a pipe as mono blocks, with their sample rate.
        """
        selection = AudioSelection.parse(track, channel)
        if isinstance(source, str | os.PathLike):
            if rate is not None:
                raise UsageError("rate is only for arrays of samples; a file's sample rate is read from the file")
            return self._detect_media(source, selection, progress, on_change, on_audio)
        if rate is None:
            raise UsageError("samples need their rate: detect(samples, rate=44100)")
        with self.stream(rate, live=False) as stream:
            _report_changes(stream.push(_select_channels(source, selection)) + stream.finish(), on_change)
        return stream.result

    def layer(self, name: str | None) -> Callable[[Result], Result]:
        """Return a function that replaces a result's events with its layer `name`, if one is named."""
        if name is None:
            return lambda result: result
        if not self.layers:
            raise UsageError(f"the pack {self.options['pack']} has no layers besides its events")
        get_by_name(self.layers, name, "layer")
        return lambda result: replace(result, events=result.layers.get(name, ()), layers={})

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle only the options, so that another process loads the plugins itself."""
        return _unpickle_detector, (self.registry.home, self.options)

    def _detect_media(
        self,
        source: Source,
        selection: AudioSelection,
        progress: Progress | None,
        on_change: ChangeCallback | None,
        on_audio: AudioCallback | None,
    ) -> Result:
        live = on_change is not None
        if live:
            self._check_live()
        audio_tap = _AudioTap(on_audio) if on_audio else None
        with open_media(source, selection, live=live) as media, self.stream(media.sample_rate, live=live) as stream:

            def analyse_buffered() -> None:
                _report_changes(stream.analyse_buffered(), on_change)

            # Each analysis recomputes seconds of context, so it is deferred while a pipe has more data ready.
            is_deferred = live and media.set_wait_callback(analyse_buffered)
            next_analysis_seconds = _MAX_BUFFERED_SECONDS
            with closing(media.iter_blocks(self.workers)) as blocks:
                for block in blocks:
                    try:
                        stream.buffer_channels(*block)
                    except MediaError as error:
                        raise MediaError(f"{media.name}: {error}") from error
                    if audio_tap:
                        audio_tap.push(*block)
                    if not is_deferred or stream.seconds > next_analysis_seconds:
                        next_analysis_seconds = stream.seconds + _MAX_BUFFERED_SECONDS
                        analyse_buffered()
                    if progress:
                        progress(stream.seconds, media.duration)
            _report_changes(stream.finish(), on_change)
        if audio_tap:
            audio_tap.finish()
        return replace(
            stream.result,
            source=os.fspath(source),
            sample_rate=media.sample_rate,
            notes=(*media.notes, *stream.result.notes),
            settings=self.settings | selection.to_settings(),
        )

    def _create_setup(self, group: ClassGroup) -> Setup:
        return Setup(
            group.pack,
            group.classes,
            self.registry.front_ends,
            min_duration=self.options["min_duration"],
            curves=self.curves,
            workers=self.workers,
            fast=self.options["fast"],
        )

    def _check_live(self) -> None:
        for group in self._groups:
            if not group.method.live:
                raise UsageError(
                    f"the pack {group.pack.name} needs the whole recording, so it cannot report events live"
                )


class _AudioTap:
    """Passes decoded blocks to a callback as mono samples, at the rate of the first block."""

    def __init__(self, callback: AudioCallback) -> None:
        self._callback = callback
        self._resampler: MonoResampler | None = None
        self._sample_rate = 0

    def push(self, samples: Floats, rate: float) -> None:
        if self._resampler is None:
            self._sample_rate = round(rate)
            self._resampler = MonoResampler(self._sample_rate)
        self._callback(self._resampler.push(samples, rate), self._sample_rate)

    def finish(self) -> None:
        if self._resampler:
            self._callback(self._resampler.finish(), self._sample_rate)


def detect(
    source: Source | ArrayLike,
    *,
    rate: int | None = None,
    pack: str | Iterable[str] | None = None,
    only: Iterable[str] | None = None,
    cost_ratios: Mapping[str, float] | None = None,
    min_duration: float = 0.0,
    fast: bool = False,
    track: NumberChoice = None,
    channel: NumberChoice = None,
) -> Result:
    """Return the events and curves of a media file, or of samples at `rate`. See `Detector` for the options."""
    detector = Detector(pack, only=only, cost_ratios=cost_ratios, min_duration=min_duration, fast=fast)
    return detector.detect(source, rate=rate, track=track, channel=channel)


def _convert_to_builtin(number: Any) -> Any:
    """Return a numpy scalar as an int or a float, which JSON can encode, and any other value unchanged."""
    return number.item() if isinstance(number, np.generic) else number


def _select_channels(samples: ArrayLike, selection: AudioSelection) -> ArrayLike:
    if selection.tracks:
        raise UsageError("track is only for media files; an array of samples has no tracks")
    if not selection.channels:
        return samples
    channels = convert_to_channels_first(samples)
    if not all(1 <= number <= len(channels) for number in selection.channels):
        raise UsageError(f"channel must be from 1 to {len(channels)}, got {', '.join(map(str, selection.channels))}")
    selected: ArrayLike = channels[[number - 1 for number in selection.channels]]
    return selected


def _report_changes(changes: Iterable[Change], callback: ChangeCallback | None) -> None:
    if callback:
        for change in changes:
            callback(change)


def _unpickle_detector(home: Path, options: Mapping[str, Any]) -> Detector:
    return Detector(**options, registry=Registry(home))
