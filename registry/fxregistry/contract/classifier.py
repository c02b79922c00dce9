"""`Classifier`: any model that maps windows of audio to label probabilities."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from fxregistry.contract.sound_classes import check_cost_ratio, check_label, check_pack_name
from fxregistry.errors import PluginError

CLASSIFIER_METHOD = "classifier"
MAX_LABELS = 4096
MIN_SAMPLE_RATE = 1000
MAX_SAMPLE_RATE = 384_000
MAX_WINDOW_SECONDS = 60.0


@dataclass(frozen=True, eq=False)
class Classifier:
    """A model that becomes the pack `name`, with one class for each of `labels`.

    `predict` maps float32 mono audio of shape (windows, samples) to probabilities of shape (windows, labels).
    It receives at most `batch_size` windows, and is never called from two threads at once.
    `highlights` holds the labels that are candidates for highlight moments, or None for all of them.
    `cost_ratios` holds default cost ratios by label. `version` is part of the digests: change it when
    the weights change, so that archives are analysed again.
    """

    name: str
    labels: Sequence[str]
    predict: Callable[[Any], Any]
    sample_rate: int
    window_seconds: float
    hop_seconds: float
    _: KW_ONLY
    description: str = ""
    highlights: Collection[str] | None = None
    cost_ratios: Mapping[str, float] = field(default_factory=dict)
    batch_size: int = 32
    version: str = ""

    def __post_init__(self) -> None:
        check_pack_name(self.name)
        for parameter, value in (("labels", self.labels), ("highlights", self.highlights)):
            if isinstance(value, str):
                raise PluginError(f"{parameter} must be a sequence of strings, got the string {value!r}")
        # scikit-learn's `classes_` is a numpy array.
        object.__setattr__(self, "labels", tuple(map(str, self.labels)))
        if self.highlights is not None:
            object.__setattr__(self, "highlights", tuple(map(str, self.highlights)))
        self._check_labels()
        self._check_framing()
        if not callable(self.predict):
            raise PluginError(f"predict must be callable, got {type(self.predict).__name__}")
        if not (isinstance(self.batch_size, int) and self.batch_size >= 1):
            raise PluginError(f"batch_size must be an integer >= 1, got {self.batch_size!r}")

    @property
    def window_samples(self) -> int:
        return round(self.window_seconds * self.sample_rate)

    @property
    def hop_samples(self) -> int:
        return round(self.hop_seconds * self.sample_rate)

    def _check_labels(self) -> None:
        if not 0 < len(self.labels) <= MAX_LABELS:
            raise PluginError(f"labels must have 1 to {MAX_LABELS} items, got {len(self.labels)}")
        for label, occurrences in Counter(self.labels).items():
            check_label(label)
            if occurrences > 1:
                raise PluginError(f"labels has {label!r} {occurrences} times")
        for parameter, names in (("highlights", self.highlights or ()), ("cost_ratios", self.cost_ratios)):
            if unknown := set(names) - set(self.labels):
                raise PluginError(f"{parameter} has {min(unknown)!r}, which is not in labels")
        for ratio in self.cost_ratios.values():
            check_cost_ratio(ratio)

    def _check_framing(self) -> None:
        if not MIN_SAMPLE_RATE <= self.sample_rate <= MAX_SAMPLE_RATE or self.sample_rate % 1:
            raise PluginError(
                f"sample_rate must be an integer from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}, got {self.sample_rate}"
            )
        object.__setattr__(self, "sample_rate", int(self.sample_rate))
        if not 0 < self.window_seconds <= MAX_WINDOW_SECONDS:
            raise PluginError(f"window_seconds must be > 0 and <= {MAX_WINDOW_SECONDS:g}, got {self.window_seconds}")
        if not (math.isfinite(self.hop_seconds) and 1 <= self.hop_samples <= self.window_samples):
            raise PluginError(
                f"hop_seconds must be from one sample to window_seconds ({self.window_seconds}), got {self.hop_seconds}"
            )
