"""Completing a user's own HMM into a class for the method `highlights`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fxplugins.media.selection import DEFAULT_SELECTION
from fxplugins.methods.highlights.calibration import MIN_VARIANCE, ProjectedSegment, fit_background_hmm
from fxplugins.methods.highlights.cross_validation import FoldProjections
from fxplugins.methods.highlights.scoring import ScoringModels, count_window_frames, saturate_logits
from fxplugins.methods.highlights.training import (
    MAX_HMM_FRAMES,
    calibrate_class,
    collect_segments,
    fit_presence_projections,
)
from fxplugins.training.dataset import load_files
from fxplugins.training.front_ends import find_front_end
from fxplugins.training.segments import Segment
from fxplugins.training.sources import Paths
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.hmm import Hmm, Projection
from fxregistry.contract.sound_classes import check_label
from fxregistry.contract.training import TrainingRequest, TrainingResult
from fxregistry.errors import UsageError
from fxregistry.registry import Registry

_MIN_DEVIATION = 1e-6


def fit_class(
    label: str,
    hmm: Any,
    examples: Paths,
    *,
    front_end: FrontEnd | str,
    background: Paths = (),
    registry: Registry | None = None,
) -> TrainingResult:
    """Fit the projection, the background HMM and the score distributions that `hmm` needs to become a class.

    `hmm` is an `Hmm`, or a fitted hmmlearn model, of the sound in the features of `front_end`. `examples` and
    `background` are as for `train`. Nothing is written: register the result's `sound`, or pass it to `write_class`.
    """
    check_label(label)
    registry = registry or Registry()
    front_end = find_front_end(registry, front_end) if isinstance(front_end, str) else front_end
    hmm = hmm if isinstance(hmm, Hmm) else Hmm.from_hmmlearn(hmm)
    if hmm.dimension != front_end.dimension:
        raise UsageError(f"the HMM has {hmm.dimension} dimensions, and {front_end.name} has {front_end.dimension}")
    pack = registry.pack()
    training_set = load_files(label, examples, background, front_end, DEFAULT_SELECTION, registry)
    other_classes = tuple(entry.sound for entry in registry.members(pack.name) if entry.sound.label != label)
    request = TrainingRequest(label, training_set, pack, front_end, other_classes)
    segments = collect_segments(request)

    scaling = _fit_scaling(segments.mixtures)
    presence = fit_presence_projections(segments, front_end.dimension)
    projections = FoldProjections(
        _stack_projections(presence.final, scaling), [_stack_projections(each, scaling) for each in presence.held_out]
    )
    projected = projections.project_held_out(segments.get_all())
    hop_seconds = front_end.grid.step
    background_hmm = fit_background_hmm(projected, hop_seconds, MAX_HMM_FRAMES)
    models = ScoringModels(_project_hmm(hmm, scaling, projected), background_hmm, count_window_frames(hop_seconds))
    result = calibrate_class(request, segments, projections.final, projected, models)
    return replace(result, notes=training_set.notes + result.notes)


def _fit_scaling(segments: Sequence[Segment]) -> Projection:
    """Return the diagonal map that standardises the features, which keeps them where saturation is negligible."""
    features = np.concatenate([segment.features for segment in segments])
    scales = 1 / np.maximum(features.std(axis=0, dtype=np.float64), _MIN_DEVIATION)
    return Projection(np.diag(scales), -features.mean(axis=0, dtype=np.float64) * scales)


def _stack_projections(presence: Projection, scaling: Projection) -> Projection:
    return Projection(np.hstack([presence.weight, scaling.weight]), np.append(presence.bias, scaling.bias))


def _project_hmm(hmm: Hmm, scaling: Projection, segments: Sequence[ProjectedSegment]) -> Hmm:
    """Map the Gaussians through `scaling`, and prepend the presence logit with one distribution for all states."""
    presence = np.concatenate([segment.values[segment.is_positive, 0] for segment in segments])
    scales = scaling.weight.diagonal()
    means = np.insert(saturate_logits(hmm.means * scales + scaling.bias), 0, presence.mean(), axis=2)
    variances = np.insert(hmm.variances * scales**2, 0, presence.var(), axis=2)
    return replace(hmm, means=means, variances=np.maximum(variances, MIN_VARIANCE))
