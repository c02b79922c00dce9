"""The second paper's tables 1 to 4 as one table: the frame error as each stage is added."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fxplugins.methods.sequence.settings import STAGES, update_settings
from fxplugins.methods.sequence.training.language_models import REESTIMATION_COUNT, fit_language_models
from fxplugins.methods.sequence.training.loss import compute_frame_error
from fxplugins.methods.sequence.training.pack import TrainedPack
from fxplugins.methods.sequence.training.tracks import Track
from fxplugins.methods.sequence.training.tuning import compute_confusion
from fxregistry.contract.arrays import Ints

_ROW_NAMES = {
    "trigram": f"+ {REESTIMATION_COUNT} re-estimations",
    "mapping": "+ frame-to-event mapping",
    "max_entropy": "+ maximum entropy smoothing",
    "bigram": "+ event bigram",
    "duration_limits": "+ duration limits",
    "pitch_limits": "+ pitch and voicing limits",
    "durations": "+ durations inside the search",
}


@dataclass(frozen=True)
class System:
    """A pack with its test tracks. Without `training_tracks`, its first trigram cannot be counted again."""

    trained: TrainedPack
    test_tracks: Sequence[Track]
    training_tracks: Sequence[Track] = ()

    def compute_confusion(self, disabled_stages: Sequence[str] = ()) -> Ints:
        pack = update_settings(self.trained.pack, off=disabled_stages)
        return compute_confusion(pack, self.trained.classes, self.test_tracks)


def format_error(confusion: Ints) -> str:
    return f"{compute_frame_error(confusion):.2%}"


def _measure_first_trigram(system: System) -> str:
    if not system.training_tracks:
        return "-"
    classes = system.trained.classes
    pack = fit_language_models(system.trained.pack, classes, system.training_tracks, reestimation_count=0)
    return format_error(System(TrainedPack(pack, classes), system.test_tracks).compute_confusion(STAGES[1:]))


def iter_stage_rows(systems: Sequence[System]) -> Iterator[list[str]]:
    """Yield one row for each stage, with one column for each system."""
    confusions = [system.compute_confusion(STAGES) for system in systems]
    priors = (confusion.sum(axis=0) / confusion.sum() for confusion in confusions)
    yield ["Random, by the priors", *(f"{1 - np.sum(prior**2):.2%}" for prior in priors)]
    yield ["Class models alone", *map(format_error, confusions)]
    yield ["+ frame trigram", *map(_measure_first_trigram, systems)]
    for index, stage in enumerate(STAGES, 1):
        yield [_ROW_NAMES[stage], *(format_error(system.compute_confusion(STAGES[index:])) for system in systems)]
