"""The second stage: a verifier's logit is mixed into a class's wherever the first stage is uncertain."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fxplugins.frontends.speech_encoder import SpeechEncoder
from fxplugins.methods.tracking import find_active_segments
from fxregistry.contract.arrays import Bools, Floats
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.contract.sound_classes import Verifier

# Uncertainty is judged on the mean logit of this many frames on either side of a frame, and the frame itself.
GATE_MARGIN_FRAMES = 2
# One call across a shorter gap costs less than a second call, which would read its context again.
_MAX_GAP_SECONDS = 1.2


def find_uncertain_frames(logits: Floats, verifier: Verifier) -> Bools:
    """Return which of `logits`, less GATE_MARGIN_FRAMES at each end, need the verifier."""
    window_frames = 2 * GATE_MARGIN_FRAMES + 1
    means = np.convolve(logits, np.full(window_frames, 1 / window_frames), "valid")
    return (means > verifier.lower) & (means < verifier.upper)


def verify_logits(
    logits: Sequence[Floats], verifiers: Sequence[Verifier], compute_features: Callable[[str, Bools], Floats]
) -> list[Floats]:
    """Return each class's verified presence logits, without the GATE_MARGIN_FRAMES at each end of `logits`.

    `compute_features` takes a front end's name and a mask of frames, and returns the features of those frames. It
    is called once for each front end that is needed, however many classes share it.
    """
    masks = [find_uncertain_frames(values, verifier) for values, verifier in zip(logits, verifiers, strict=True)]
    verified = [values[GATE_MARGIN_FRAMES:-GATE_MARGIN_FRAMES].copy() for values in logits]
    for name in {verifier.front_end for verifier in verifiers}:
        indices = [index for index, verifier in enumerate(verifiers) if verifier.front_end == name]
        is_needed = np.any([masks[index] for index in indices], axis=0)
        if not is_needed.any():
            continue
        features = compute_features(name, is_needed)
        for index in indices:
            verifier, mask = verifiers[index], masks[index]
            second = features[mask[is_needed]] @ verifier.projection.weight[:, 0] + verifier.projection.bias[0]
            verified[index][mask] += verifier.weight * (second - verified[index][mask])
    return verified


def compute_masked_features(
    front_ends: Mapping[str, FrontEnd], grid: Grid, samples: Floats, name: str, is_needed: Bools
) -> Floats:
    """Run the front end `name` on the frames of `samples` that `is_needed` marks. `samples` has `grid`'s context."""
    front_end = front_ends[name]
    own_samples = grid.narrowed(samples, front_end.grid)
    segments = find_active_segments(is_needed, round(_MAX_GAP_SECONDS / grid.step)).tolist()
    if isinstance(front_end.compute, SpeechEncoder):
        features = front_end.compute.compute_segments(own_samples, segments)
    else:
        context = front_end.grid.before + front_end.grid.after
        excerpts = (own_samples[start * grid.hop : stop * grid.hop + context] for start, stop in segments)
        features = np.concatenate(list(map(front_end.compute, excerpts)))
    return features[np.concatenate([is_needed[start:stop] for start, stop in segments])]
