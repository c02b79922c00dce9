"""Training a pack on labelled tracks: class models, language models, factors and limits."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fxplugins.frontends.mfcc import HOP_SECONDS
from fxplugins.methods.sequence.background import BACKGROUND_LABEL, encode_background
from fxplugins.methods.sequence.features import FEATURE_COLUMNS, POWER_COLUMN, SILENCE_POWER
from fxplugins.methods.sequence.settings import METHOD, update_settings
from fxplugins.methods.sequence.training.class_models import SPEECH_COMPONENTS, fit_class
from fxplugins.methods.sequence.training.language_models import fit_language_models
from fxplugins.methods.sequence.training.limits import estimate_min_interval, tune_limits
from fxplugins.methods.sequence.training.plan import Plan
from fxplugins.methods.sequence.training.tracks import IGNORED_CLASS, Track, read_frames, subsample_mask
from fxplugins.methods.sequence.training.tuning import split_held_out, tune_factors
from fxregistry.contract.sound_classes import Limits, Pack, SoundClass
from fxregistry.errors import UsageError

_MIN_CLASS_FRAMES = 5
# Less unlabelled time than this is taken as gaps between labels, not as a background class.
_MIN_BACKGROUND_FRACTION = 0.005
_MIN_BACKGROUND_FRAMES = 30
_MAX_STATISTICS_FRAMES = 100_000
_MIN_VARIANCE_FRACTION = 0.005

# The events of each label, followed by those of the background.
type _EventsByClass = list[list[Track]]


@dataclass(frozen=True)
class TrainedPack:
    """The arguments of `write_pack`. If the factors were tuned, `held_out_error` is their frame error."""

    pack: Pack
    classes: list[SoundClass]
    held_out_error: float | None = None


def _group_events(tracks: Sequence[Track], class_count: int) -> _EventsByClass:
    events: _EventsByClass = [[] for _ in range(class_count)]
    for track in tracks:
        for class_index, event in track.split_into_events():
            events[class_index].append(event)
    return events


def _ignore_label_gaps(tracks: Sequence[Track], label_count: int) -> list[Track]:
    """Mark the unlabelled frames as ignored if they are too few to be a background class."""
    gap_frames = sum(np.count_nonzero(track.frame_classes == label_count) for track in tracks)
    is_substantial = gap_frames >= _MIN_BACKGROUND_FRACTION * sum(map(len, tracks)) or label_count == 1
    if gap_frames >= _MIN_BACKGROUND_FRAMES and is_substantial:
        return list(tracks)
    return [
        replace(track, frame_classes=np.where(track.frame_classes == label_count, IGNORED_CLASS, track.frame_classes))
        for track in tracks
    ]


def _choose_colour(index: int) -> str:
    # Steps of the golden angle keep any number of hues apart.
    channels = colorsys.hls_to_rgb((0.58 + 0.382 * index) % 1, 0.45, 0.7)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def _create_pack(name: str, front_end: str, labels: Sequence[str], tracks: Sequence[Track], plan: Plan) -> Pack:
    """Return a pack with its roles and feature statistics, and no models yet."""
    frame_classes = np.concatenate([track.frame_classes for track in tracks])
    is_sampled = subsample_mask(frame_classes != IGNORED_CLASS, _MAX_STATISTICS_FRAMES)
    frames = read_frames(tracks, is_sampled)
    sampled_classes = frame_classes[is_sampled]
    above_floor = frames[frames[:, POWER_COLUMN] > SILENCE_POWER]
    if len(above_floor) < _MIN_CLASS_FRAMES:
        raise UsageError("the labelled audio is all digital silence; check the recordings")
    if quiet_labels := plan.select_labels("quiet", labels):
        quiet = quiet_labels[0]
    elif len(labels) in frame_classes:
        quiet = ""
    else:
        powers = {index: np.median(frames[sampled_classes == index, POWER_COLUMN]) for index in set(sampled_classes)}
        quiet = labels[min(powers, key=powers.__getitem__)]
    settings = {
        "labels": list(labels),
        "quiet": quiet,
        "strokes": plan.select_labels("stroke", labels),
        "crowd": plan.select_labels("crowd", labels),
        "speech": plan.select_labels("speech", labels),
    }
    arrays = {
        "least_variance": np.maximum(above_floor[:, FEATURE_COLUMNS].var(axis=0) * _MIN_VARIANCE_FRACTION, 1e-6),
        "powers": np.percentile(above_floor[:, POWER_COLUMN], [10, 95]),
        "track_mean": np.average([track.mean for track in tracks], axis=0, weights=list(map(len, tracks))),
    }
    return Pack(name, method=METHOD, front_end=front_end, settings=settings | plan.get_settings(), arrays=arrays)


def _fit_models(pack: Pack, events: _EventsByClass, tracks: Sequence[Track], plan: Plan) -> TrainedPack:
    """Fit the class models to `events`, and the language models to `tracks`."""
    settings = pack.settings
    classes = []
    speech_plan = replace(plan, components=max(plan.components, SPEECH_COMPONENTS))
    for index, label in enumerate(settings["labels"]):
        sound_class = fit_class(label, events[index], pack, speech_plan if label in settings["speech"] else plan)
        is_instant = label in settings["strokes"] or label in plan.instants
        if is_instant:
            sound_class.settings["min_interval"] = estimate_min_interval(tracks, index)
        # A pause may have any duration.
        limits = Limits() if label == settings["quiet"] else sound_class.limits
        classes.append(replace(sound_class, limits=limits, instant=is_instant, colour=_choose_colour(index)))
    if events[-1]:
        background = fit_class(BACKGROUND_LABEL, events[-1], pack, replace(plan, components=SPEECH_COMPONENTS))
        pack = replace(pack, arrays={**pack.arrays, **encode_background(background.hmm)})
    return TrainedPack(fit_language_models(pack, classes, tracks), classes)


def _tune_pack(pack: Pack, events: _EventsByClass, tracks: Sequence[Track], plan: Plan) -> tuple[Pack, float]:
    held_out, training = split_held_out(tracks)
    # A class that occurs only in the held-out segments still needs a model.
    training_events = [
        subset or full for subset, full in zip(_group_events(training, len(events)), events, strict=True)
    ]
    trial = _fit_models(pack, training_events, training, plan)
    factors, frame_error = tune_factors(trial.pack, trial.classes, held_out, fixed=plan.get_settings())
    return update_settings(pack, **factors), frame_error


def train_on_tracks(
    name: str, front_end: str, labels: Sequence[str], tracks: Sequence[Track], plan: Plan
) -> TrainedPack:
    """Train a pack on tracks that were computed by the front end named `front_end`."""
    tracks = _ignore_label_gaps([track for track in tracks if len(track)], len(labels))
    events = _group_events(tracks, len(labels) + 1)
    for label, class_events in zip(labels, events, strict=False):
        if sum(map(len, class_events)) < _MIN_CLASS_FRAMES:
            raise UsageError(
                f"{label!r} covers less than {_MIN_CLASS_FRAMES * HOP_SECONDS:g} s of audio; "
                "label more of it, or correct its spelling"
            )
    if sum(map(bool, events)) < 2:
        raise UsageError(f"everything is labelled {labels[0]!r}; a pack needs a second class, or unlabelled time")
    pack = _create_pack(name, front_end, labels, tracks, plan)
    held_out_error = None
    if plan.grammar_factor is None:
        pack, held_out_error = _tune_pack(pack, events, tracks, plan)
    trained = _fit_models(pack, events, tracks, plan)
    return TrainedPack(trained.pack, tune_limits(trained.pack, trained.classes, tracks), held_out_error)
