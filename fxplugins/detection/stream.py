"""The one path from audio blocks to a result, for files, pipes, batches and Vamp hosts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fxplugins.detection.analysis import Analysis
from fxplugins.media.audio.level import LevelMeter
from fxplugins.media.audio.mono import MonoResampler
from fxplugins.media.audio.packets import convert_to_float32
from fxplugins.runtime import raise_mmap_threshold
from fxregistry.contract.arrays import Floats
from fxregistry.contract.results import Change, Result
from fxregistry.errors import PluginError, UsageError

MAX_CHANNELS = 64
_MAX_BLOCK_SAMPLES = 1 << 18


def convert_to_channels_first(samples: ArrayLike, channel_count: int | None = None) -> Any:
    """Return `samples` with shape (channels, n). Without `channel_count`, the shorter axis is taken as channels."""
    array: Any = np.asarray(samples)
    if array.ndim not in {1, 2} or array.dtype.kind not in "iuf":
        raise UsageError(f"samples must be numbers in one or two dimensions, got {array.dtype} {array.shape}")
    if array.dtype.kind != "f" and array.dtype.itemsize == 8:
        raise UsageError("64-bit integer samples have no defined full scale; give floats, int16 or int32")
    array = np.atleast_2d(array)
    row_count, column_count = array.shape
    # An axis of length 0 is the time axis of an empty block.
    are_columns_channels = column_count == channel_count or row_count == 0 or 0 < column_count < row_count
    if row_count != channel_count and are_columns_channels:
        array = array.T
    if not 0 < len(array) <= MAX_CHANNELS:
        raise UsageError(f"samples of shape {array.shape} do not have 1 to {MAX_CHANNELS} channels")
    return array


class Stream:
    """An analysis that is fed block by block. `Detector.stream` creates it; use it in a `with` block.

    If a plugin fails, the other classes continue. PluginError is raised once no class is left.
    """

    def __init__(self, analyses: Sequence[Analysis], empty_result: Result, *, measure_level: bool) -> None:
        raise_mmap_threshold()
        self._analyses = analyses
        self._empty_result = empty_result
        self._check_any_active()
        sample_rates = [analysis.sample_rate for analysis in analyses if analysis.sample_rate]
        self._resamplers = {rate: MonoResampler(rate) for rate in sample_rates}
        self._first_rate = sample_rates[0]
        self._level_meter = LevelMeter(self._first_rate) if measure_level else None
        self._channel_count: int | None = None
        self._reported_keys: set[tuple[str, str, float]] = set()
        self._result: Result | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Each analysis restores the BLAS thread limit that it found.
        for analysis in reversed(self._analyses):
            analysis.close()

    @property
    def seconds(self) -> float:
        """The duration of the audio pushed so far."""
        return self._resamplers[self._first_rate].seconds

    @property
    def result(self) -> Result:
        """The result of the analysis. Reading it finishes the stream."""
        self.finish()
        assert self._result is not None
        return self._result

    def push(self, samples: ArrayLike) -> list[Change]:
        """Take the next samples, and return the events that started or ended.

        Samples are (n,), (channels, n) or (n, channels). The first block's shorter axis is taken as channels.
        """
        block = convert_to_channels_first(samples, self._channel_count)
        self._channel_count = len(block)
        changes = []
        for start in range(0, block.shape[1], _MAX_BLOCK_SAMPLES):
            # A copy, because the caller may reuse its buffer.
            part = convert_to_float32(np.array(block[:, start : start + _MAX_BLOCK_SAMPLES], order="C"))
            changes += self.push_channels(part, self._empty_result.sample_rate)
        return changes

    def push_channels(self, samples: Floats, rate: float) -> list[Change]:
        """Take float32 (channels, n) samples, which the caller must not modify. `rate` may change between calls."""
        self.buffer_channels(samples, rate)
        return self.analyse_buffered()

    def buffer_channels(self, samples: Floats, rate: float) -> None:
        """Take samples as `push_channels` does, and leave them for `analyse_buffered`."""
        if self._result is not None:
            raise UsageError("this stream is finished; start another")
        for target_rate, resampler in self._resamplers.items():
            self._add_mono(resampler.push(samples, rate), target_rate)

    def analyse_buffered(self) -> list[Change]:
        """Analyse the buffered samples, and return the events that started or ended."""
        changes = [change for analysis in self._get_active() for change in analysis.analyse_buffered()]
        self._check_any_active()
        return self._drop_reported(changes)

    def finish(self) -> list[Change]:
        """End the audio, and return the remaining starts and ends. `result` is then ready."""
        if self._result is not None:
            return []
        with self:
            for target_rate, resampler in self._resamplers.items():
                self._add_mono(resampler.finish(), target_rate)
            findings = [analysis.finish(self.seconds) for analysis in self._get_active()]
        self._check_any_active()
        layer_names = dict.fromkeys(name for each in findings for name in each.layers)
        self._result = replace(
            self._empty_result,
            duration=self.seconds,
            events=tuple(sorted(event for each in findings for event in each.events)),
            curves=tuple(curve for each in findings for curve in each.curves),
            level=self._level_meter.get_curve() if self._level_meter else None,
            layers={
                name: tuple(sorted(event for each in findings for event in each.layers.get(name, ())))
                for name in layer_names
            },
            notes=tuple(self._resamplers[self._first_rate].notes),
            failures=self._get_failures(),
        )
        return self._drop_reported(Change(kind, event) for event in self._result.events for kind in ("start", "end"))

    def _add_mono(self, samples: Floats, sample_rate: int) -> None:
        if self._level_meter and sample_rate == self._first_rate:
            self._level_meter.push(samples)
        for analysis in self._get_active():
            if analysis.sample_rate == sample_rate:
                analysis.add_samples(samples)

    def _get_active(self) -> list[Analysis]:
        return [analysis for analysis in self._analyses if analysis.is_active]

    def _get_failures(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(message for analysis in self._analyses for message in analysis.failures))

    def _check_any_active(self) -> None:
        if not self._get_active():
            raise PluginError("; ".join(self._get_failures()))

    def _drop_reported(self, changes: Iterable[Change]) -> list[Change]:
        changes_by_key = {(change.kind, change.event.label, change.event.start): change for change in changes}
        new_changes = [change for key, change in changes_by_key.items() if key not in self._reported_keys]
        self._reported_keys.update(changes_by_key)
        return new_changes
