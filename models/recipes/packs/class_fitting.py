"""Fits a class of the method `highlights` to the two networks' logits on held-out mixtures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fxplugins import Pack, Projection, SoundClass, Verifier, write_pack
from fxplugins.frontends import mel_cnn, speech_encoder
from fxplugins.methods.highlights.calibration import (
    ProjectedSegment,
    calibrate_scores,
    find_candidate_peaks,
    fit_scoring_models,
)
from fxplugins.methods.highlights.scoring import ScoringModels, compute_logits, saturate_logits
from fxplugins.methods.highlights.verification import GATE_MARGIN_FRAMES, verify_logits
from fxregistry.contract.arrays import Arrays, Floats
from fxregistry.storage.arrays import read_arrays
from recipes.data.corpus import MODELS
from recipes.data.targets import OUTPUTS

HOP_SECONDS = mel_cnn.GRID.step
_STATE_COUNT = 3
_MAX_TRAINING_FRAMES = 40000
# A frame is a negative if its target is below the first and its loss weight above the second.
_MAX_NEGATIVE_TARGET = 0.15
_MIN_NEGATIVE_WEIGHT = 0.9
_MIN_POSITIVE_TARGET = 0.7


@dataclass(frozen=True)
class ClassSpec:
    """What is chosen for a class rather than fitted.

    Its presence logit is its own read-out plus `logit_offset`. Its HMMs also model the read-outs in `context`.
    `gate` holds a verifier's `lower`, `upper` and `weight`. `lag_frames` is the time by which presence outlasts
    the sound.
    """

    label: str
    colour: str
    display_name: str
    logit_offset: float
    cost_ratio: float = 1.0
    lag_frames: int = 0
    window_frames: int = 13
    gate: tuple[float, float, float] | None = None
    context: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stages:
    """The weight files of the first stage and the verifier, and their (mixtures, frames, OUTPUTS) logits."""

    first_path: Path
    second_path: Path
    first_logits: Floats
    second_logits: Floats


def _create_projection(spec: ClassSpec, labels: Sequence[str], weight: Floats, bias: Floats) -> Projection:
    """Select the read-outs `labels`, of which the first is the class's own, from an (OUTPUTS, inputs) layer."""
    rows = [OUTPUTS.index(label) for label in labels]
    return Projection(weight[rows].T, bias[rows] + spec.logit_offset * np.eye(len(rows))[0])


def _read_projection(spec: ClassSpec, labels: Sequence[str], weights_path: Path, dimension: int) -> Projection:
    """Return a network's read-outs, with zeros for the features that follow its last layer."""
    arrays = read_arrays(weights_path)
    weight = arrays["read_out_weight"]
    weight = np.pad(weight, ((0, 0), (0, dimension - weight.shape[1])))
    return _create_projection(spec, labels, weight, arrays["read_out_bias"])


def project_logits(spec: ClassSpec, first_logits: Floats, second_logits: Floats) -> Floats:
    """Map both stages' (frames, OUTPUTS) logits to the input of a class's HMMs, as detection does."""
    identity = np.eye(len(OUTPUTS)), np.zeros(len(OUTPUTS))
    values = compute_logits(first_logits, _create_projection(spec, (spec.label, *spec.context), *identity))
    if spec.gate:
        verifier = Verifier("", _create_projection(spec, [spec.label], *identity), *spec.gate)
        padded = np.pad(values[:, 0], GATE_MARGIN_FRAMES, "edge")
        values[:, 0] = verify_logits([padded], [verifier], lambda _, is_needed: second_logits[is_needed])[0]
    return saturate_logits(values)


def create_segments(spec: ClassSpec, dataset: Arrays, stages: Stages) -> list[ProjectedSegment]:
    targets, weights = (dataset[name][..., OUTPUTS.index(spec.label)] for name in ("probabilities", "weights"))
    is_negative = (targets < _MAX_NEGATIVE_TARGET) & (weights > _MIN_NEGATIVE_WEIGHT)
    return [
        ProjectedSegment(project_logits(spec, first, second), positive, negative)
        for first, second, positive, negative in zip(
            stages.first_logits, stages.second_logits, targets > _MIN_POSITIVE_TARGET, is_negative, strict=True
        )
    ]


def fit_hmms(spec: ClassSpec, segments: list[ProjectedSegment]) -> ScoringModels:
    models = fit_scoring_models(segments, HOP_SECONDS, _STATE_COUNT, _MAX_TRAINING_FRAMES)
    return models._replace(window_frames=spec.window_frames)


def calibrate_class(
    spec: ClassSpec, pack: str, stages: Stages, segments: list[ProjectedSegment], models: ScoringModels
) -> SoundClass:
    """Return the class whose score distributions and prior are those of `models`' candidates in `segments`."""
    within, outside, prior = calibrate_scores(*find_candidate_peaks(models, segments, HOP_SECONDS))
    second_projection = _read_projection(spec, [spec.label], stages.second_path, speech_encoder.DIMENSION)
    return SoundClass(
        spec.label,
        models.hmm,
        pack=pack,
        front_end=stages.first_path.stem,
        colour=spec.colour,
        display_name=spec.display_name,
        projection=_read_projection(spec, (spec.label, *spec.context), stages.first_path, mel_cnn.WIDE_DIMENSION),
        background=models.background,
        within=within,
        outside=outside,
        prior=prior,
        cost_ratio=spec.cost_ratio,
        verifier=Verifier(stages.second_path.stem, second_projection, *spec.gate) if spec.gate else None,
        settings={"lag": spec.lag_frames, "window": spec.window_frames},
    )


def train_pack(
    name: str, description: str, specs: Sequence[ClassSpec], dataset: Arrays, stages: Stages, *, highlight: bool
) -> None:
    """Fit a class for each of `specs` to the held-out `dataset`, and write them as the bundled pack `name`."""
    classes = []
    for spec in specs:
        segments = create_segments(spec, dataset, stages)
        sound_class = calibrate_class(spec, name, stages, segments, fit_hmms(spec, segments))
        classes.append(replace(sound_class, highlight=highlight))
    pack = Pack(name, method="highlights", front_end=stages.first_path.stem, description=description)
    write_pack(pack, classes, MODELS / "packs" / name)
