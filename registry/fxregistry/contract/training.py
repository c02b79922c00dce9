"""What a method's trainer receives and returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

lazy import numpy as np

from fxregistry.contract.arrays import Bools, Floats
from fxregistry.contract.results import Event
from fxregistry.contract.sound_classes import Pack, SoundClass

if TYPE_CHECKING:
    from fxregistry.contract.components import FrontEnd

FOLD_COUNT = 5
# Label boundaries are imprecise, so frames this close to a labelled interval are not negatives.
BOUNDARY_MARGIN_SECONDS = 0.25
# A recording without positive intervals is split into folds of at least this duration.
_MIN_FOLD_SECONDS = 10

# Maps half-open ranges of sample indices to mono samples at the front end's rate, with zeros beyond the audio.
type SampleLoader = Callable[[Sequence[tuple[int, int]]], Iterable[Floats]]


@dataclass(frozen=True)
class Example:
    """One occurrence of a sound.

    Examples with the same `fold`, from 0 to FOLD_COUNT - 1, are held out together in cross-validation.
    """

    name: str
    load_samples: Callable[[], Floats]
    fold: int

    @property
    def samples(self) -> Floats:
        """Mono float32 samples at the front end's rate. They may be decoded on access, to bound memory."""
        return self.load_samples()


@dataclass(frozen=True)
class Recording:
    """The (frames, dimension) features of labelled audio, with intervals in seconds from its first frame.

    The sound is present in `positive_intervals`, unknown in `ignored_intervals`, and absent elsewhere.
    `load_samples` decodes parts of the audio again.
    """

    features: Floats
    hop_seconds: float
    positive_intervals: list[Event]
    ignored_intervals: list[Event]
    first_fold: int
    load_samples: SampleLoader | None = None

    def compute_masks(self) -> tuple[Bools, Bools]:
        """Return the positive and the negative frames. A frame in neither mask is ignored."""
        is_positive = np.zeros(len(self.features), bool)
        is_negative = np.ones(len(self.features), bool)
        for interval in self.positive_intervals:
            is_positive[self._get_frame_slice(interval)] = True
        for interval in self.positive_intervals + self.ignored_intervals:
            is_negative[self._get_frame_slice(interval, BOUNDARY_MARGIN_SECONDS)] = False
        return is_positive, is_negative

    def split_into_folds(self) -> list[tuple[slice, int]]:
        """Return (frames, fold) pairs that cover the recording, split midway between positive intervals.

        Each part has the fold of its interval's example, so no fold contains another's examples.
        """
        frame_count = len(self.features)
        if self.positive_intervals:
            midpoints = [(left.end + right.start) / 2 for left, right in pairwise(self.positive_intervals)]
            boundaries = [0, *(round(midpoint / self.hop_seconds) for midpoint in midpoints), frame_count]
        else:
            part_count = min(max(int(frame_count * self.hop_seconds / _MIN_FOLD_SECONDS), 1), FOLD_COUNT)
            boundaries = np.linspace(0, frame_count, part_count + 1, dtype=int).tolist()
        parts = (slice(start, min(stop, frame_count)) for start, stop in pairwise(boundaries))
        return [(part, fold % FOLD_COUNT) for fold, part in enumerate(parts, self.first_fold) if part.stop > part.start]

    def _get_frame_slice(self, interval: Event, margin_seconds: float = 0) -> slice:
        start = round((interval.start - margin_seconds) / self.hop_seconds)
        return slice(max(start, 0), round((interval.end + margin_seconds) / self.hop_seconds) + 1)


@dataclass
class TrainingSet:
    """The user's audio.

    `clips` are files of one example each. `excerpts` are the positive intervals of `recordings`, which also
    include the background audio. `hard_negatives` are events that the user rejected; they too are in `recordings`.
    """

    clips: list[Example] = field(default_factory=list)
    excerpts: list[Example] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    hard_negatives: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def examples(self) -> list[Example]:
        """Every positive example."""
        return self.clips + self.excerpts


@dataclass(frozen=True)
class TrainingRequest:
    """A class to train for `pack` on `front_end`.

    `other_classes` are the installed classes of that pack, and `front_ends` the installed front ends by name.
    """

    label: str
    training_set: TrainingSet
    pack: Pack
    front_end: FrontEnd
    other_classes: tuple[SoundClass, ...] = ()
    front_ends: Mapping[str, FrontEnd] = field(default_factory=dict)


@dataclass(frozen=True)
class Metrics:
    """Recall and precision on examples that the model was not fitted to."""

    recall: float
    precision: float

    @property
    def f1(self) -> float:
        return 2 * self.recall * self.precision / (self.recall + self.precision or 1)


@dataclass(frozen=True)
class Confusion:
    """The installed class `label` detects `detected_count` of the new class's `example_count` examples."""

    label: str
    detected_count: int
    example_count: int


@dataclass(frozen=True)
class TrainingResult:
    """A trained class with its cross-validated `figures`. For an adapted class, `before` measures the original.

    `missed` names the examples with the lowest recall, and `confused` the negatives with the most false alarms.
    """

    sound: SoundClass
    figures: Metrics | None
    before: Metrics | None = None
    missed: list[str] = field(default_factory=list)
    confused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    confusions: list[Confusion] = field(default_factory=list)


@dataclass(frozen=True)
class Trainer:
    """How a method learns a class. Both functions raise UsageError for examples that they cannot learn from.

    `adapt(original, request)` fits a bundled class to the user's audio; without it, a bundled label is refused.
    `any_front_end` declares that a class may use another front end than its pack's.
    """

    train: Callable[[TrainingRequest], TrainingResult]
    _: KW_ONLY
    adapt: Callable[[SoundClass, TrainingRequest], TrainingResult] | None = None
    any_front_end: bool = False
