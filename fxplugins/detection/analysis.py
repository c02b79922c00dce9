"""One analyser's run over one recording: chunking, threads, failure isolation and label selection."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from fxplugins.detection.isolation import FailureLog
from fxplugins.detection.selection import ClassGroup
from fxplugins.media.audio.chunking import Chunker
from fxplugins.parallel import JobQueue
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Setup
from fxregistry.contract.results import Change, Event, Findings
from fxregistry.errors import PluginError
from fxregistry.registry import Registry

_DURATION_TOLERANCE_SECONDS = 1e-9
_SHORT_CLIP_SECONDS = 1.0


class Analysis:
    """Runs `group` with `setup`. It takes mono samples at `sample_rate`, which is None if it failed to start."""

    def __init__(self, registry: Registry, group: ClassGroup, setup: Setup, *, live: bool) -> None:
        self._group = group
        self._min_duration = setup.min_duration - _DURATION_TOLERANCE_SECONDS
        self._failure_log = FailureLog()
        self._guard_method = partial(self._failure_log.guard, registry.get_source(group.method))
        self._queue = JobQueue[Floats](1 if live else setup.workers)
        self._labels = group.reported_labels
        self._failure_count = 0
        self.sample_rate: int | None = None
        front_ends = {
            name: self._failure_log.guard_front_end(front_end, registry.get_source(front_end))
            for name, front_end in setup.front_ends.items()
        }
        with self._guard_method():
            self._analyser = group.method.start(replace(setup, front_ends=front_ends))
            self._chunker = Chunker(self._analyser.grid, eager=live)
            self.sample_rate = self._analyser.grid.rate

    @property
    def failures(self) -> list[str]:
        return list(self._failure_log.messages.values())

    @property
    def is_active(self) -> bool:
        """Whether any reported class is unaffected by failures."""
        self._drop_failed_labels()
        return bool(self._labels)

    def add_samples(self, samples: Floats) -> None:
        self._chunker.add_samples(samples)

    def analyse_buffered(self) -> list[Change]:
        """Analyse the complete chunks, and return the events that started or ended."""
        changes: list[Change] = []
        with self._guard_method():
            for chunk in self._chunker.pop_chunks():
                for rows in self._queue.submit(partial(self._analyser.measure, chunk)):
                    changes += self._analyser.push(rows)
            self._drop_failed_labels()
            return [Change(each.kind, event) for each in changes for event in self._select_events([each.event])]
        return []

    def finish(self, duration: float) -> Findings:
        """Analyse the remaining samples, and return the reported classes' findings."""
        with self._guard_method():
            if is_padded := self._group.method.live and 0 < duration < _SHORT_CLIP_SECONDS:
                # A sound that lasts to the end of a short clip gets the end that it would have before silence.
                self._chunker.add_samples(np.zeros(self._analyser.grid.hop, np.float32))
            last_rows = [self._analyser.measure(chunk) for chunk in self._chunker.finish()]
            # Changes in the padding are ignored: the final events, which end with the audio, replace them.
            for rows in (*self._queue.drain(), *last_rows):
                self._analyser.push(rows)
            findings = self._analyser.finish(duration)
            if not isinstance(findings, Findings):
                raise PluginError(f"finish returned {type(findings).__name__}; expected Findings")
            if self.is_active:
                labels = self._labels
                curves = (replace(each, label=labels[each.label]) for each in findings.curves if each.label in labels)
                if is_padded:
                    curves = (replace(each, values=each.values[: math.ceil(duration / each.step)]) for each in curves)
                return Findings(tuple(self._select_events(findings.events)), tuple(curves), findings.layers)
        return Findings(())

    def close(self) -> None:
        self._queue.close()

    def _select_events(self, events: Iterable[Event]) -> list[Event]:
        return [
            event if self._labels[event.label] == event.label else replace(event, label=self._labels[event.label])
            for event in events
            if event.label in self._labels and event.duration >= self._min_duration
        ]

    def _drop_failed_labels(self) -> None:
        failed = set(self._failure_log.messages)
        if len(failed) > self._failure_count:
            self._failure_count = len(failed)
            dropped = {each.label for each in self._group.classes if failed & {None, *each.front_end_names}}
            self._labels = {label: reported for label, reported in self._labels.items() if label not in dropped}
