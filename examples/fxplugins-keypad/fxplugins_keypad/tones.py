"""The class `keypad`: a telephone key sounds one low and one high tone together (DTMF)."""

import numpy as np

import fxplugins

RATE = 16000
HOP = 1280
LOW = (697, 770, 852, 941)
HIGH = (1209, 1336, 1477, 1633)
TONES = np.exp(2j * np.pi * np.outer(np.arange(HOP) / RATE, LOW + HIGH))


def compute_pair_fraction(samples):
    """Return, for each 80 ms, the fraction of the power in the weaker of the best low and high tones: 0 to 0.5."""
    frames = samples.reshape(-1, HOP)
    fractions = 2 * np.abs(frames @ TONES) ** 2 / (HOP * np.vecdot(frames, frames)[:, None] + 1e-9)
    return fractions.reshape(-1, 2, len(LOW)).max(axis=2).min(axis=1, keepdims=True).astype(np.float32)


def create_hmm(*means):
    """Return an HMM with a state of unit variance at each mean, and every transition equally likely."""
    state_count = len(means)
    return fxplugins.Hmm(
        start=np.full(state_count, 1 / state_count),
        transitions=np.full((state_count, state_count), 1 / state_count),
        weights=np.ones((state_count, 1)),
        means=np.reshape(means, (state_count, 1, 1)),
        variances=np.ones((state_count, 1, 1)),
    )


@fxplugins.hookimpl
def register_front_ends(register):
    register(fxplugins.FrontEnd("keypad-pairs-1", 1, fxplugins.Grid(RATE, HOP), compute_pair_fraction))


@fxplugins.hookimpl
def register_sound_classes(register):
    register(
        fxplugins.SoundClass(
            "keypad",
            create_hmm(-3.0, 2.0),
            background=create_hmm(-3.0),
            front_end="keypad-pairs-1",
            # The sound counts as present where this is above zero, which is from a fraction of 0.25.
            projection=fxplugins.Projection(weight=np.array([[12.0]]), bias=np.array([-3.0])),
            within=fxplugins.ScoreDistribution("gaussian", mean=3.0, deviation=1.0),
            outside=fxplugins.ScoreDistribution("gaussian", mean=-0.5, deviation=0.5),
            description="Dialling on a telephone keypad",
        )
    )
