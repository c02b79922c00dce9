"""Streaming conversion of one class's frames to events.

A candidate is a run of frames in which the sound is present, so its boundaries do not depend on the cost ratio.
The Bayes rule accepts or rejects each candidate as a whole, by its highest window score.
"""

import math

import numpy as np

from fxplugins.methods.bayes import LikelihoodRatio, clamp_event_end
from fxregistry.contract.arrays import Bools, Floats, Ints
from fxregistry.contract.results import Change, Event
from fxregistry.contract.sound_classes import SoundClass

# A gap of up to this duration does not end an event.
_MAX_GAP_SECONDS = 0.48
_TIME_EPSILON = 1e-9


def count_max_gap_frames(hop_seconds: float) -> int:
    """Return the length in frames of the longest gap within one event."""
    return int(_MAX_GAP_SECONDS / hop_seconds + _TIME_EPSILON)


def find_active_segments(is_active: Bools, max_gap_frames: int) -> Ints:
    """Return half-open (start, stop) frame indices, merging gaps of up to `max_gap_frames`."""
    indices = np.flatnonzero(is_active)
    if not len(indices):
        return np.empty((0, 2), int)
    gaps = np.flatnonzero(np.diff(indices) > max_gap_frames + 1)
    return np.column_stack([indices[np.append(0, gaps + 1)], indices[np.append(gaps, -1)] + 1])


class EventTracker:
    """Tracks the candidates of one class. A candidate is accepted once a score in it reaches `min_score`.

    Frame i is centred on time i * `hop_seconds`, or starts there if `is_centred` is false.
    """

    def __init__(
        self, sound_class: SoundClass, hop_seconds: float, min_duration: float, *, is_centred: bool = True
    ) -> None:
        self.likelihood_ratio = LikelihoodRatio(sound_class)
        self.min_score = self.likelihood_ratio.find_min_score(sound_class.threshold)
        self._sound_class = sound_class
        self._hop_seconds = hop_seconds
        self._frame_offset = 0.5 if is_centred else 0
        self._min_duration = max(min_duration, sound_class.limits.min_duration)
        self._max_gap_frames = count_max_gap_frames(hop_seconds)
        self._lag_frames = sound_class.settings.get("lag", 0)
        self._events: list[Event] = []
        self._frame_count = 0
        # The current candidate.
        self._start_frame = self._stop_frame = 0
        self._peak_score = -math.inf
        self._is_open = self._is_accepted = False

    def push(self, presence: Floats, scores: Floats) -> list[Change]:
        """Take the next frames' presence logits and window scores, and return the events that started or ended."""
        changes = []
        is_present = presence > 0
        for start, stop in find_active_segments(is_present, self._max_gap_frames).tolist():
            if self._frame_count + start - self._stop_frame > self._max_gap_frames:
                changes += self._close_candidate()
            if not self._is_open:
                self._start_frame = self._frame_count + start
                self._peak_score = -math.inf
                self._is_open = True
            self._stop_frame = self._frame_count + stop
            self._peak_score = max(self._peak_score, float(scores[start:stop][is_present[start:stop]].max()))
            may_start = not self._is_accepted and self._peak_score >= self.min_score
            if may_start and self._is_long_enough(event := self._create_event()):
                self._is_accepted = True
                changes.append(Change("start", event))
        self._frame_count += len(is_present)
        if self._frame_count - self._stop_frame > self._max_gap_frames:
            changes += self._close_candidate()
        return changes

    def finish(self, duration: float) -> list[Event]:
        """Return every accepted event of a recording of `duration` seconds."""
        self._close_candidate()
        events = (clamp_event_end(event, self._sound_class.limits, duration) for event in self._events)
        return list(filter(self._is_long_enough, events))

    def _is_long_enough(self, event: Event) -> bool:
        return event.duration >= max(self._min_duration - _TIME_EPSILON, _TIME_EPSILON)

    def _create_event(self) -> Event:
        stop_frame = max(self._stop_frame - self._lag_frames, self._start_frame + 1)
        start = max(self._start_frame - self._frame_offset, 0) * self._hop_seconds
        end = (stop_frame - self._frame_offset) * self._hop_seconds
        confidence = float(self.likelihood_ratio.compute_posterior(np.array(self._peak_score)))
        return clamp_event_end(Event(start, end, self._sound_class.label, confidence), self._sound_class.limits)

    def _close_candidate(self) -> list[Change]:
        ended = [self._create_event()] if self._is_accepted else []
        self._events += ended
        self._is_open = self._is_accepted = False
        return [Change("end", event) for event in ended]
