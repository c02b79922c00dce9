"""Converting blocks of any rate and channel count to mono at one rate, independently of block sizes."""

import numpy as np
lazy import soxr

from fxplugins.media.audio.downmix import Downmixer
from fxplugins.times import format_time
from fxregistry.contract.arrays import Floats
from fxregistry.errors import MediaError

MIN_RATE = 1000
MAX_RATE = 768000
_POLARITY_WINDOW_SECONDS = 0.1
# Far above any real level, and low enough for squares and spectra to stay finite.
_MAX_AMPLITUDE = 1e10


def check_sample_rate(rate: float) -> None:
    """Raise MediaError unless `rate` is from `MIN_RATE` to `MAX_RATE`."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise MediaError(f"a sample rate of {rate} Hz is outside the range of {MIN_RATE} to {MAX_RATE} Hz")


class MonoResampler:
    """Downmixes pushed blocks, replaces non-finite samples with silence, and resamples to `rate`."""

    def __init__(self, rate: int) -> None:
        self._output_rate = rate
        self._channel_count = 0
        self._input_rate: float = 0
        self._partial_window: Floats = np.empty((0, 0), np.float32)
        self._downmixer = Downmixer(0)
        self._resampler: soxr.ResampleStream | None = None
        # The duration before the last format change, and the sample count since.
        self._previous_seconds = 0.0
        self._sample_count = 0
        self._first_invalid_time: float | None = None

    @property
    def seconds(self) -> float:
        """The duration of the input so far."""
        return self._previous_seconds + self._sample_count / (self._input_rate or 1)

    @property
    def notes(self) -> list[str]:
        """Warnings on the input so far."""
        if self._first_invalid_time is not None:
            time = format_time(self._first_invalid_time)
            return [f"NaN or infinite samples, first at {time}, were treated as silence"]
        return [] if self.seconds else ["there are no samples"]

    def push(self, samples: Floats, rate: float) -> Floats:
        """Take (channels, n) float32 samples, and return the mono samples that are ready."""
        if (len(samples), rate) != (self._channel_count, self._input_rate):
            flushed = self._change_format(len(samples), rate)
            return np.concatenate([flushed, self.push(samples, rate)])
        samples = self._replace_invalid_samples(samples)
        self._sample_count += samples.shape[1]
        if len(samples) == 1:
            return self._resample(samples[0])
        window_length = round(rate * _POLARITY_WINDOW_SECONDS)
        missing_count = window_length - self._partial_window.shape[1]
        self._partial_window = np.concatenate([self._partial_window, samples[:, :missing_count]], axis=1)
        if self._partial_window.shape[1] < window_length:
            return np.empty(0, np.float32)
        remainder = samples[:, missing_count:]
        window_count = remainder.shape[1] // window_length
        stop = window_count * window_length
        groups = self._partial_window[:, None], remainder[:, :stop].reshape(len(samples), window_count, window_length)
        self._partial_window = remainder[:, stop:].copy()
        return np.concatenate([self._resample(self._downmixer.mix_windows(group)) for group in groups if group.size])

    def finish(self) -> Floats:
        """Return the samples that are still buffered."""
        window = self._partial_window
        mono = self._downmixer.mix_windows(window[:, None]) if window.size else np.empty(0, np.float32)
        return self._resample(mono, is_last=True)

    def _replace_invalid_samples(self, samples: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            if np.vecdot(samples, samples).sum() < _MAX_AMPLITUDE**2:
                return samples
        is_invalid = ~np.isfinite(samples)
        if self._first_invalid_time is None and is_invalid.any():
            self._first_invalid_time = self.seconds + int(is_invalid.any(axis=0).argmax()) / self._input_rate
        return np.where(is_invalid, 0, samples).clip(-_MAX_AMPLITUDE, _MAX_AMPLITUDE)

    def _change_format(self, channel_count: int, rate: float) -> Floats:
        """Start on another input format, and return the samples buffered in the previous one."""
        check_sample_rate(rate)
        flushed = self.finish()
        self._previous_seconds = self.seconds
        self._sample_count = 0
        self._channel_count = channel_count
        self._input_rate = rate
        self._partial_window = np.empty((channel_count, 0), np.float32)
        self._downmixer = Downmixer(channel_count)
        is_resampled = rate != self._output_rate
        self._resampler = soxr.ResampleStream(rate, self._output_rate, 1, quality="HQ") if is_resampled else None
        return flushed

    def _resample(self, mono: Floats, *, is_last: bool = False) -> Floats:
        resampled: Floats = mono if self._resampler is None else self._resampler.resample_chunk(mono, is_last)
        return resampled
