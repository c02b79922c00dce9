"""A plugin whose two front ends read logits from the even and the odd samples, with classes that verify them."""

from dataclasses import replace

import numpy as np

from fxplugins import FrontEnd, Grid, Hmm, Projection, ScoreDistribution, SoundClass, Verifier, hookimpl

RATE = 16000
HOP = 1280


class SampleReader:
    """Returns 10 times the sample at `offset` in each frame, and records the frame count of each call."""

    def __init__(self, grid, offset):
        self.grid = grid
        self.offset = offset
        self.frame_counts = []

    def __call__(self, samples):
        frame_count = self.grid.steps_in(samples)
        self.frame_counts.append(frame_count)
        return 10 * samples[self.grid.before + self.offset :: HOP][:frame_count, None]


def create_hmm(mean):
    return Hmm(np.ones(1), np.ones((1, 1)), np.ones((1, 1)), np.full((1, 1, 1), mean), np.full((1, 1, 1), 4.0))


@hookimpl
def register_front_ends(register):
    for name, offset, grid in (("first", 0, Grid(RATE, HOP, 100, 3000)), ("second", 1, Grid(RATE, HOP, 9000, 200))):
        register(FrontEnd(name, 1, grid, SampleReader(grid, offset)))


@hookimpl
def register_sound_classes(register):
    identity = Projection(np.ones((1, 1)), np.zeros(1))
    target = SoundClass(
        "target",
        create_hmm(3),
        front_end="first",
        projection=identity,
        background=create_hmm(-5),
        within=ScoreDistribution("gaussian", 4, 2),
        outside=ScoreDistribution("gaussian", -4, 2),
        verifier=Verifier("second", identity, lower=-2, upper=2, weight=0.6),
    )
    register(target)
    register(replace(target, label="twin"))
    register(replace(target, label="plain", verifier=None))
