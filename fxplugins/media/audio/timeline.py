"""Aligning decoded audio with the timeline that a player shows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fxplugins.media.audio.packets import ChannelNames, FrameBatch
from fxplugins.media.timestamps import RestartRule
from fxregistry.contract.arrays import Floats

# Containers round timestamps, so a smaller difference is not a gap.
_JITTER_SECONDS = 0.03
_START_JITTER_SECONDS = 0.001
_MIN_REPORTED_GAP_SECONDS = 0.2
_MAX_SILENCE_VALUES = 1 << 18


class AudioBlock(NamedTuple):
    """(channels, n) float32 samples."""

    samples: Floats
    sample_rate: int
    channel_names: ChannelNames


class Timeline:
    """Fills gaps with silence and drops overlaps, frame by frame, independently of how frames are batched.

    Timestamps count ticks of `tick_seconds`, and `origin` is the timestamp in seconds of time zero. `position` is
    the duration in seconds emitted so far, and `gap_times` lists the times at which audio was missing.
    """

    def __init__(self, tick_seconds: float, origin: float, restart_rule: RestartRule) -> None:
        self._tick_seconds = tick_seconds
        self._origin = origin
        self._restart_rule = restart_rule
        self.position = 0.0
        self.gap_times: list[float] = []
        # A frame whose timestamp jumps, held until the next frame confirms the jump.
        self._pending_frame: FrameBatch | None = None

    def align_batch(self, batch: FrameBatch) -> Iterator[AudioBlock]:
        """Yield the blocks that `batch` completes."""
        if self._pending_frame:
            yield from self._resolve_jump(self._pending_frame, batch)
        while len(batch.offsets):
            tolerance = _JITTER_SECONDS if self.position else _START_JITTER_SECONDS
            has_jump = np.abs(self._compute_jumps(batch)) > tolerance
            jump_index = int(has_jump.argmax())
            if not has_jump[jump_index]:
                yield self._emit_samples(batch.samples, batch)
                return
            if jump_index:
                continuous, batch = _split_batch(batch, jump_index)
                yield self._emit_samples(continuous.samples, batch)
                continue
            self._pending_frame, batch = _split_batch(batch, 1)
            if len(batch.offsets):
                yield from self._resolve_jump(self._pending_frame, batch)

    def flush(self) -> Iterator[AudioBlock]:
        """Yield the frame that is still held, at the end of a stream."""
        if frame := self._pending_frame:
            self._pending_frame = None
            yield self._emit_samples(frame.samples, frame)

    def restart_timestamps(self, tick_seconds: float, origin: float) -> None:
        """Continue at the current position with another time base and origin."""
        self._tick_seconds = tick_seconds
        self._origin = origin - self.position
        self._pending_frame = None

    def _compute_jumps(self, batch: FrameBatch) -> Floats:
        """Return each frame's timestamp minus the time at which it would continue the audio, in seconds."""
        expected = batch.offsets / batch.sample_rate + (self._origin + self.position)
        return batch.timestamps * self._tick_seconds - expected

    def _resolve_jump(self, frame: FrameBatch, following: FrameBatch) -> Iterator[AudioBlock]:
        """Apply the jump of `frame` unless `following` contradicts it: one outlier must not shift all later audio."""
        self._pending_frame = None
        samples = frame.samples
        jump = float(self._compute_jumps(frame)[0])
        next_jump = self._compute_jumps(following)[0] - samples.shape[1] / frame.sample_rate
        if abs(next_jump) < min(_JITTER_SECONDS, abs(jump) / 2):
            jump = 0
        if self._restart_rule.is_restart(jump, self.position):
            self._origin += jump
        elif jump < 0:
            samples = samples[:, round(-jump * frame.sample_rate) :]
        else:
            yield from self._fill_gap(jump, frame)
        yield self._emit_samples(samples, frame)

    def _fill_gap(self, seconds: float, template: FrameBatch) -> Iterator[AudioBlock]:
        """Yield `seconds` of silence with the sample rate and channels of `template`."""
        if self.position and seconds >= _MIN_REPORTED_GAP_SECONDS:
            self.gap_times.append(self.position)
        channel_count = len(template.samples)
        sample_count = round(seconds * template.sample_rate)
        block_length = _MAX_SILENCE_VALUES // channel_count
        for offset in range(0, sample_count, block_length):
            silence = np.zeros((channel_count, min(sample_count - offset, block_length)), np.float32)
            yield self._emit_samples(silence, template)

    def _emit_samples(self, samples: Floats, template: FrameBatch) -> AudioBlock:
        self.position += samples.shape[1] / template.sample_rate
        return AudioBlock(samples, template.sample_rate, template.channel_names)


def _split_batch(batch: FrameBatch, frame_count: int) -> tuple[FrameBatch, FrameBatch]:
    """Return the first `frame_count` frames and the remainder."""
    offset = batch.offsets[frame_count] if frame_count < len(batch.offsets) else batch.samples.shape[1]
    samples, offsets, timestamps = batch.samples, batch.offsets, batch.timestamps
    head = replace(
        batch, samples=samples[:, :offset], offsets=offsets[:frame_count], timestamps=timestamps[:frame_count]
    )
    tail = replace(
        batch, samples=samples[:, offset:], offsets=offsets[frame_count:] - offset, timestamps=timestamps[frame_count:]
    )
    return head, tail
