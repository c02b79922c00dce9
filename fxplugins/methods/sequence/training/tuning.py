"""Choosing the grammar and event factors on held-out segments."""

from collections.abc import Collection, Sequence

import numpy as np

from fxplugins.methods.sequence.decoding.decoder import Decoder
from fxplugins.methods.sequence.settings import update_settings
from fxplugins.methods.sequence.training.language_models import decode_track
from fxplugins.methods.sequence.training.loss import compute_frame_error, compute_loss, count_pairs
from fxplugins.methods.sequence.training.tracks import IGNORED_CLASS, Track
from fxregistry.contract.arrays import Ints
from fxregistry.contract.sound_classes import Pack, SoundClass

# Of equal losses, the first candidate's is chosen.
_CANDIDATES = {"grammar_factor": (1.0, 1.5, 2.0, 3.0, 5.0, 8.0), "event_factor": (1.0, 0.5, 2.0, 4.0)}
_MAX_SEGMENT_FRAMES = 3000
_MIN_SEGMENT_COUNT = 12
_MAX_HELD_OUT_SEGMENTS = 24
_MIN_HELD_OUT_STRIDE = 4


def split_held_out(tracks: Sequence[Track]) -> tuple[list[Track], list[Track]]:
    """Return the held-out and the training segments. One in four is held out, or fewer if there are many."""
    length = min(_MAX_SEGMENT_FRAMES, sum(map(len, tracks)) // _MIN_SEGMENT_COUNT + 1)
    segments = [track.get_slice(start, start + length) for track in tracks for start in range(0, len(track), length)]
    segments = [segment for segment in segments if (segment.frame_classes != IGNORED_CLASS).any()]
    stride = max(_MIN_HELD_OUT_STRIDE, len(segments) // _MAX_HELD_OUT_SEGMENTS)
    return segments[::stride], [segment for index, segment in enumerate(segments) if index % stride] or segments


def compute_confusion(pack: Pack, classes: Sequence[SoundClass], tracks: Sequence[Track]) -> Ints:
    """Decode `tracks`, and return the (decoded, reference) frame counts."""
    decoder = Decoder(pack, classes)
    shape = len(decoder.classes), len(decoder.classes)
    counts = (count_pairs(decode_track(decoder, track), track.frame_classes, shape) for track in tracks)
    return sum(counts, np.zeros(shape, np.int64))


def tune_factors(
    pack: Pack, classes: Sequence[SoundClass], held_out: Sequence[Track], fixed: Collection[str]
) -> tuple[dict[str, object], float]:
    """Choose each factor that is not in `fixed`, in turn. Return the factors and their frame error."""
    factors: dict[str, object] = {}
    for name, values in _CANDIDATES.items():
        if name not in fixed:
            confusions = {
                value: compute_confusion(update_settings(pack, **factors, **{name: value}), classes, held_out)
                for value in values
            }
            factors[name], confusion = min(confusions.items(), key=lambda item: compute_loss(item[1]))
    return factors, compute_frame_error(confusion)
