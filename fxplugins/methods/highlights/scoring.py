"""From a front end's features to a class's presence logits and window scores."""

from collections.abc import Sequence
from typing import NamedTuple

lazy import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.hmm import Hmm, Projection
from fxregistry.contract.sound_classes import SoundClass
from fxregistry.errors import PluginError
lazy from fxplugins.methods.hmm_scoring import WindowScorer

# The longest window extends this far on either side of its centre frame: 13 frames in all at a hop of 80 ms.
_MARGIN_SECONDS = 0.48
MAX_LOGIT = 8


def count_margin_frames(hop_seconds: float) -> int:
    """Return the number of frames on either side of the longest window's centre."""
    return round(_MARGIN_SECONDS / hop_seconds)


def count_window_frames(hop_seconds: float) -> int:
    """Return the number of frames in the longest window, which lasts about 1 s."""
    return 2 * count_margin_frames(hop_seconds) + 1


def compute_logits(features: Floats, projection: Projection) -> Floats:
    """Return (frames, dimension) logits. Column 0 is above zero while the sound is present."""
    logits: Floats = features @ projection.weight.astype(np.float32) + projection.bias.astype(np.float32)
    return logits


def saturate_logits(logits: Floats) -> Floats:
    """Limit `logits` smoothly to MAX_LOGIT, so that an unusual sound cannot fall far into the Gaussians' tails."""
    saturated: Floats = MAX_LOGIT * np.tanh(logits / MAX_LOGIT)
    return saturated


def project_features(features: Floats, projection: Projection) -> Floats:
    """Return the (frames, dimension) input of a class's HMMs."""
    return saturate_logits(compute_logits(features, projection))


class ScoringModels(NamedTuple):
    """A class's HMM, its background HMM, and the odd number of frames that they score together."""

    hmm: Hmm
    background: Hmm
    window_frames: int


def get_scoring_models(sound_class: SoundClass, hop_seconds: float) -> tuple[Projection, ScoringModels]:
    """Return a class's projection and models, or raise PluginError."""
    if sound_class.projection is None or sound_class.background is None:
        raise PluginError(
            f"a class of {sound_class.pack} needs a `projection` and a `background` HMM; "
            "if it was made for another pack, set `pack`"
        )
    max_frames = count_window_frames(hop_seconds)
    window_frames = sound_class.settings.get("window", max_frames)
    if window_frames not in range(1, max_frames + 1, 2):
        raise PluginError(f"settings.window must be an odd number of frames up to {max_frames}, got {window_frames!r}")
    return sound_class.projection, ScoringModels(sound_class.hmm, sound_class.background, int(window_frames))


class RatioScorer:
    """Scores each window as its mean log-likelihood under a class's HMM minus that under the background HMM."""

    def __init__(self, class_models: Sequence[ScoringModels], margin_frames: int) -> None:
        self._margin_frames = margin_frames
        self._groups = []
        for window_frames in {models.window_frames for models in class_models}:
            indices = [index for index, models in enumerate(class_models) if models.window_frames == window_frames]
            hmms = [hmm for index in indices for hmm in (class_models[index].hmm, class_models[index].background)]
            self._groups.append((indices, margin_frames - window_frames // 2, WindowScorer(hmms, window_frames, 1)))

    def __call__(self, projected: Sequence[Floats]) -> Floats:
        """Map each class's (frames + 2 * margin_frames, dimension) projected features to (classes, frames) scores."""
        input_frames = len(projected[0])
        ratios = np.empty((len(projected), input_frames - 2 * self._margin_frames))
        for indices, unused_frames, scorer in self._groups:
            used = slice(unused_frames, input_frames - unused_frames)
            scores = scorer([projected[index][used] for index in indices for _ in range(2)])
            ratios[indices] = scores[::2] - scores[1::2]
        return ratios
