"""A stub of pack training, for tests of what `train-pack` reads."""

from dataclasses import dataclass, field, replace

import numpy as np

from fxplugins import Pack, Registry
from fxplugins.methods.sequence.training import directory
from fxplugins.methods.sequence.training.pack import TrainedPack
from fxplugins.methods.sequence.training.tracks import TrackStore


@dataclass
class PackTrainingInputs:
    """`tracks` contains each recording's (samples, frame classes)."""

    labels: list = field(default_factory=list)
    tracks: list = field(default_factory=list)


def stub_pack_training(monkeypatch, inputs=None):
    """Skip the model fitting, and record its input in `inputs`, which is returned."""
    inputs, add_track = inputs or PackTrainingInputs(), TrackStore.add_track

    def record_track(store, blocks, get_frame_classes):
        blocks = list(blocks)
        track = add_track(store, blocks, get_frame_classes)
        inputs.tracks.append((np.concatenate(blocks), track.frame_classes))
        return track

    def create_pack(name, front_end, labels, tracks, plan):
        inputs.labels = labels
        template = Registry().find("classic/applause").sound
        classes = [replace(template, label=label, pack=name) for label in labels]
        return TrainedPack(Pack(name, method="classic", front_end=template.front_end), classes)

    monkeypatch.setattr(TrackStore, "add_track", record_track)
    monkeypatch.setattr(directory, "train_on_tracks", create_pack)
    return inputs
