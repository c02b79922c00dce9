"""Training the pack `classic` on programmes composed from the clips."""

import logging
from collections.abc import Sequence
from pathlib import Path

import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import fxplugins
from fxplugins.frontends import classic
from fxplugins.methods.classic.decision import WINDOW_FRAMES, WINDOW_HOP_FRAMES, SilenceThresholds
from fxplugins.methods.classic.training import NEGATIVES_FILE, fit_class_hmm, fit_distributions, score_windows
from fxregistry.contract.arrays import Bools, Floats
from recipes.data.corpus import COLOURS, EFFECTS, read_clips
from recipes.packs.classic.discriminative import refine_hmm
from recipes.packs.classic.programmes import Programme, ProgrammeComposer
from recipes.packs.waveforms import write_cepstral_tables

_STATE_COUNTS = {"laughter": 4, "applause": 2, "cheer": 4}
_DISPLAY_NAMES = {"laughter": "laughs", "applause": "rounds of applause", "cheer": "cheers"}
# As in the paper, a miss costs more than a false alarm.
_COST_RATIO = 0.8
_SILENCE = {"silence_energy": 0.0003, "silence_crossings": 0.3}
_PROGRAMME_COUNT = 200
_BAUM_WELCH_WINDOWS = 250
_BAUM_WELCH_ITERATIONS = 8
_STORED_WINDOWS = 240
_MEL_BAND_COUNT = 24
_logger = logging.getLogger(__name__)


def split_windows(programmes: Sequence[Programme]) -> tuple[Floats, Bools]:
    """Return the (windows, frames, 32) features and the (effects, windows) labels of the non-silent windows.

    A window is within an effect if the effect covers at least half of it.
    """

    def split_frames(values: Floats | Bools) -> Floats:
        return np.asarray(sliding_window_view(values, WINDOW_FRAMES, axis=0)[::WINDOW_HOP_FRAMES].transpose(0, 2, 1))

    windows = np.concatenate([split_frames(programme.features) for programme in programmes])
    is_within = np.concatenate([split_frames(programme.is_active.T).mean(axis=1) >= 0.5 for programme in programmes])
    energy, zero_crossing_rate = windows[..., [classic.ENERGY_COLUMN, classic.ZERO_CROSSING_COLUMN]].mean(axis=1).T
    is_scored = ~SilenceThresholds(**_SILENCE).is_silent(energy, zero_crossing_rate)
    return windows[is_scored], is_within[is_scored].T


def _train_effect(label: str, windows: Floats, is_within: Bools, front_end: str) -> fxplugins.SoundClass:
    """Fit one effect. Every other window is outside it, those of the other effects included (eq. 8)."""
    sample = np.random.default_rng(0).permutation(windows[is_within])[:_BAUM_WELCH_WINDOWS]
    hmm = refine_hmm(fit_class_hmm(list(sample), _STATE_COUNTS[label], _BAUM_WELCH_ITERATIONS), windows, is_within)
    # Concatenated, every second window is one of `windows`.
    scores = score_windows(hmm, [windows.reshape(-1, windows.shape[2])])[:: WINDOW_FRAMES // WINDOW_HOP_FRAMES]
    within, outside = fit_distributions(scores[is_within], scores[~is_within])
    _logger.info("classic/%s: within %s, outside %s", label, within, outside)
    return fxplugins.SoundClass(
        label,
        hmm,
        pack="classic",
        front_end=front_end,
        colour=COLOURS[label],
        display_name=_DISPLAY_NAMES[label],
        within=within,
        outside=outside,
        cost_ratio=_COST_RATIO,
        prior=round(float(is_within.mean()), 4),
    )


def _write_negatives(windows: Floats, is_within: Bools, path: Path) -> None:
    """Store a sample of the database, on which `fxplugins train` estimates a class's outside distribution."""
    indices = np.random.default_rng(0).choice(len(windows), _STORED_WINDOWS, replace=False)
    static, gradients = np.split(windows[indices], 2, axis=2)
    # One earlier frame lets the reader restore the gradients.
    stored = np.concatenate([static[:, :1] - gradients[:, :1], static], axis=1).astype(np.float16)
    masks = {f"is_{label}": row[indices] for label, row in zip(EFFECTS, is_within, strict=True)}
    np.savez_compressed(path, allow_pickle=False, windows=stored, **masks)


def train_classic(clips_directory: Path, models_directory: Path) -> None:
    """Write `packs/classic` in `models_directory`, and the tables of its front end if they are missing."""
    tables_path = models_directory / "front_ends/classic-1.npz"
    if not tables_path.exists():
        mel_filters = librosa.filters.mel(sr=classic.RATE, n_fft=classic.FFT_SIZE, n_mels=_MEL_BAND_COUNT)
        write_cepstral_tables(tables_path, mel_filters, classic.MFCC_COUNT)
    front_end = classic.create_classic_front_end(tables_path)
    clips = [clip for clip in read_clips(clips_directory) if not clip.held_out]
    composer = ProgrammeComposer(clips, front_end, np.random.default_rng(0))
    windows, is_within = split_windows([composer.compose() for _ in range(_PROGRAMME_COUNT)])
    classes = [
        _train_effect(label, windows, row, front_end.name) for label, row in zip(EFFECTS, is_within, strict=True)
    ]
    description = "The features and decision rule of Cai, Lu, Zhang and Cai (2003)"
    pack = fxplugins.Pack(
        "classic", method="classic", front_end=front_end.name, description=description, settings=_SILENCE
    )
    fxplugins.write_pack(pack, classes, models_directory / "packs/classic")
    _write_negatives(windows, is_within, models_directory / "packs/classic" / NEGATIVES_FILE)
