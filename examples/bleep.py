"""Finds the 1 kHz bleep that broadcasters lay over words. To use it, copy it into your plugins directory.

It registers its own front end, and two hmmlearn models that it fits to synthesised audio.
"""

import numpy as np

# hmmlearn is slow to import, and `fxplugins --help` does not need it.
lazy from hmmlearn.hmm import GaussianHMM

import fxplugins

RATE = 16000
HOP = 1280
HERTZ = 1000
TONE = np.exp(2j * np.pi * HERTZ * np.arange(HOP) / RATE)


def compute_purity(samples):
    """Return, for each 80 ms, the power at 1 kHz divided by all other power, in bels. Above 0, the tone dominates."""
    frames = samples.reshape(-1, HOP)
    fraction = 2 * np.abs(frames @ TONE) ** 2 / (HOP * np.vecdot(frames, frames) + 1e-9)
    fraction = fraction.clip(0.001, 0.999)
    return np.log10(fraction / (1 - fraction), dtype=np.float32)[:, None]


def fit_hmm(bleep_levels):
    """Fit an HMM to noise with a bleep in it, whose amplitude in each frame is given."""
    bleeps = np.outer(bleep_levels, TONE.imag).ravel()
    features = compute_purity(bleeps + np.random.default_rng(0).normal(size=len(bleeps)))
    # Wide states keep the score smooth for sounds unlike the synthesised ones.
    return GaussianHMM(2, "diag", covars_prior=20, n_iter=5, random_state=0).fit(features)


@fxplugins.hookimpl
def register_front_ends(register):
    register(fxplugins.FrontEnd("bleep-purity-1", 1, fxplugins.Grid(RATE, HOP), compute_purity))


@fxplugins.hookimpl
def register_sound_classes(register):
    # Bleeps of 0.4 s, from faint to clean, with as much time between them.
    bleeps = np.outer(np.geomspace(3, 60, 20), [1] * 5 + [0] * 5).ravel()
    register(
        fxplugins.SoundClass(
            "bleep",
            fit_hmm(bleeps),
            background=fit_hmm(np.geomspace(0.001, 0.3, 200)),
            front_end="bleep-purity-1",
            projection=fxplugins.Projection(weight=np.ones((1, 1)), bias=np.zeros(1)),
            within=fxplugins.ScoreDistribution("gaussian", mean=5.0, deviation=3.0),
            outside=fxplugins.ScoreDistribution("gaussian", mean=-0.5, deviation=0.5),
            limits=fxplugins.Limits(min_duration=0.2),
            description="A 1 kHz censor bleep or line-up tone",
            colour="#d55e00",
        )
    )
