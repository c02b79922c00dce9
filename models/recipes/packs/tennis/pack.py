"""Training the pack `tennis`, and its front end, on matches composed from the clips."""

import logging
from dataclasses import replace
from pathlib import Path

import librosa
import numpy as np

import fxplugins
from fxplugins.frontends import mfcc
from fxplugins.frontends.tennis_mlp import OUTPUTS, TennisMlp, create_tennis_front_end
from fxplugins.methods.sequence.training.pack import train_on_tracks
from fxplugins.methods.sequence.training.plan import Plan
from fxplugins.methods.sequence.training.tracks import Track, TrackStore
from recipes.data.corpus import Clip, read_clips
from recipes.packs.tennis.matches import compose_mixture
from recipes.packs.tennis.network import train_network
from recipes.packs.tennis.sounds import SoundSampler
from recipes.packs.waveforms import write_cepstral_tables

# What a name computes never changes, so retraining the MLP means giving it the next number.
FRONT_END = "court-1+mel-cnn-989f16cc"
# Each class's colour, display name and description.
_CLASSES = {
    "silence": ("#999999", "pauses", "Court noise and footwork, and anything that is none of the other classes"),
    "umpire": ("#cc79a7", "umpire calls", "The chair umpire; trained on one recording and on substitutes"),
    "commentator": ("#56b4e9", "comments", "Commentary, and other close speech"),
    "line_call": ("#d55e00", "line calls", "A line judge's cry; trained on one recording and on substitutes"),
    "ball_hit": ("#e69f00", "strokes", "A racquet striking the ball"),
    "crowd": ("#009e73", "crowd reactions", "Applause, cheers, gasps and laughter"),
}
# These labels have too few recordings to hold any out.
_SCARCE_LABELS = ("umpire", "line_call", "commentator", "court_ambience")
_MIXTURE_COUNT = 120
_MATCH_PROBABILITY = 0.8
_logger = logging.getLogger(__name__)


def split_clips(clips_directory: Path) -> tuple[list[Clip], list[Clip]]:
    """Return the training clips and the held-out clips."""
    clips = read_clips(clips_directory)
    held_out = {clip for clip in clips if clip.held_out and clip.label not in _SCARCE_LABELS}
    return [clip for clip in clips if clip not in held_out], [clip for clip in clips if clip in held_out]


def compose_tracks(
    sampler: SoundSampler, front_end: fxplugins.FrontEnd, count: int, match_probability: float
) -> list[Track]:
    store = TrackStore(front_end)
    return [store.add_samples(*compose_mixture(sampler, match_probability)) for _ in range(count)]


def train_tennis(clips_directory: Path, models_directory: Path) -> None:
    """Write `packs/tennis` in `models_directory`, and first the files of its front end if they are missing.

    The mel CNN that FRONT_END names must already be in `models_directory`.
    """
    clips, _ = split_clips(clips_directory)
    tables_path = models_directory / f"front_ends/{mfcc.NAME}.npz"
    if not tables_path.exists():
        mel_filters = librosa.filters.mel(
            sr=mfcc.RATE, n_fft=mfcc.FFT_SIZE, n_mels=mfcc.BAND_COUNT, fmin=60, htk=True, norm=None
        )
        write_cepstral_tables(tables_path, mel_filters, mfcc.MFCC_COUNT)
    weights_path = tables_path.with_name(f"{FRONT_END}.npz")
    if not weights_path.exists():
        weights = train_network(TennisMlp(weights_path), SoundSampler(clips, np.random.default_rng(0)))
        np.savez(weights_path, allow_pickle=False, **weights)
    sampler = SoundSampler(clips, np.random.default_rng(1))
    tracks = compose_tracks(sampler, create_tennis_front_end(weights_path), _MIXTURE_COUNT, _MATCH_PROBABILITY)
    trained = train_on_tracks("tennis", FRONT_END, OUTPUTS, tracks, Plan())
    _logger.info("tennis: held-out frame error %s with %s", trained.held_out_error, trained.pack.settings)
    classes = []
    for sound_class in trained.classes:
        colour, display_name, description = _CLASSES[sound_class.label]
        classes.append(replace(sound_class, colour=colour, display_name=display_name, description=description))
    pack = replace(trained.pack, description="Every frame of a tennis match, and its rallies")
    fxplugins.write_pack(pack, classes, models_directory / "packs/tennis")
