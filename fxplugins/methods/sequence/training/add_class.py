"""The trainer of the method `sequence`: one more class for a pack, from examples of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fxplugins.frontends.mfcc import HOP, HOP_SECONDS, RATE
from fxplugins.methods.sequence.decoding.decoder import Decoder
from fxplugins.methods.sequence.roles import infer_labels_with_role
from fxplugins.methods.sequence.training.class_models import SPEECH_COMPONENTS, fit_class
from fxplugins.methods.sequence.training.plan import Plan
from fxplugins.methods.sequence.training.tracks import Track, TrackStore
from fxplugins.training.augmentation import normalise_power
from fxplugins.training.silence import trim_silence
from fxregistry.contract.arrays import Floats
from fxregistry.contract.sound_classes import Limits, SoundClass
from fxregistry.contract.training import TrainingRequest, TrainingResult
from fxregistry.errors import UsageError

_COMPONENTS = 6
_AUGMENTED_EXAMPLE_COUNT = 60
_MIN_AUGMENTATIONS_PER_EXAMPLE = 2
_MIN_EXAMPLE_FRAMES = 3
_MAX_EXAMPLE_SAMPLES = 10 * RATE
_TRIM_DB = 20
_CONTEXT_FRAMES = 150
# The log cost ratio is this fraction of the class's median score margin, up to the maximum.
_MARGIN_FRACTION = 0.4
_MAX_LOG_COST_RATIO = 3
# The powers of quiet and of loud frames, for a pack that does not store its own.
_DEFAULT_POWERS = np.array([1e-5, 1e-2])
# Examples are cut arbitrarily, so they constrain the duration only weakly, and the pitch not at all.
_MAX_MIN_DURATION = 0.2
_MIN_DURATION_SPREAD = 0.7


def _prepare_example(samples: Floats) -> Floats:
    """Trim the example to whole frames without leading or trailing silence, and scale it to unit power."""
    trimmed = trim_silence(samples, RATE, _TRIM_DB, frame_seconds=HOP_SECONDS)[:_MAX_EXAMPLE_SAMPLES]
    if not len(trimmed) or len(samples) < _MIN_EXAMPLE_FRAMES * HOP:
        return trimmed[:0]
    length = max(len(trimmed) // HOP, _MIN_EXAMPLE_FRAMES) * HOP
    return normalise_power(np.pad(trimmed, (0, length))[:length])


def _mix_with_noise(samples: Floats, powers: Floats, rng: np.random.Generator) -> Floats:
    """Surround `samples` with coloured noise, at random levels near the pack's quiet and loud `powers`."""
    noise_power, signal_power = powers * 10 ** rng.uniform([-0.7, -1.5], [0.7, 0.5])
    padded = np.pad(samples, _CONTEXT_FRAMES * HOP)
    spectrum = np.fft.rfft(rng.normal(size=1 << 16))
    noise = np.resize(np.fft.irfft(spectrum * (np.arange(len(spectrum)) + 250) ** -rng.uniform(0, 1)), len(padded))
    noise *= np.sqrt(min(noise_power, signal_power / 30)) / noise.std()
    return np.asarray(padded * np.sqrt(signal_power) + noise, np.float32)


def _augment_examples(examples: Sequence[Floats], request: TrainingRequest) -> list[Track]:
    """Return one event for each noisy copy. An example's own mean is its sound's, so the pack's is subtracted."""
    store = TrackStore(request.front_end)
    rng = np.random.default_rng(0)
    arrays = request.pack.arrays
    mean, powers = arrays.get("track_mean", np.zeros(1)), arrays.get("powers", _DEFAULT_POWERS)
    events = []
    for samples in [*examples] * max(_AUGMENTED_EXAMPLE_COUNT // len(examples), _MIN_AUGMENTATIONS_PER_EXAMPLE):
        frame_classes = np.zeros(_CONTEXT_FRAMES + len(samples) // HOP, int)
        track = store.add_samples(_mix_with_noise(samples, powers, rng), frame_classes)
        events.append(replace(track, mean=mean).get_slice(_CONTEXT_FRAMES, len(track)))
    return events


def _choose_cost_ratio(sound_class: SoundClass, events: Sequence[Track], request: TrainingRequest) -> float:
    """Require a margin over the pack's other classes, because any unfamiliar sound could otherwise match."""
    decoder = Decoder(request.pack, [sound_class, *request.other_classes])
    scores = np.concatenate([decoder.score_frames(b).class_scores for event in events for b in event.iter_blocks()])
    margin = float(np.median(scores[:, 0] - scores[:, 1:].max(axis=1))) if scores.shape[1] > 1 else 0
    return round(math.exp(np.clip(_MARGIN_FRACTION * margin, 0, _MAX_LOG_COST_RATIO)), 1)


def train_class(request: TrainingRequest) -> TrainingResult:
    """Train a class on examples that each contain one event of it."""
    label, training_set = request.label, request.training_set
    examples = [samples for each in training_set.examples if len(samples := _prepare_example(each.samples))]
    if not examples:
        min_seconds = _MIN_EXAMPLE_FRAMES * HOP_SECONDS
        raise UsageError(f"the examples of {label} are silent or shorter than {min_seconds:g} s; add others")
    events = _augment_examples(examples, request)
    plan = Plan(components=SPEECH_COMPONENTS if infer_labels_with_role("speech", [label]) else _COMPONENTS)
    sound_class = fit_class(label, events, request.pack, plan)
    duration_spread = max(sound_class.settings["duration_spread"], _MIN_DURATION_SPREAD)
    sound_class = replace(
        sound_class,
        limits=Limits(min_duration=min(sound_class.limits.min_duration, _MAX_MIN_DURATION)),
        settings=sound_class.settings | {"duration_spread": duration_spread},
        instant=bool(infer_labels_with_role("stroke", [label])),
    )
    sound_class = replace(sound_class, cost_ratio=_choose_cost_ratio(sound_class, events, request))
    notes = []
    if any(not recording.positive_intervals for recording in training_set.recordings):
        notes.append(f"the background was not used: in {request.pack.name}, a class competes with the other classes")
    return TrainingResult(sound_class, None, notes=notes)
