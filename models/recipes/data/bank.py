"""Spectrograms of every clip at several speeds and in several rooms, ready to be mixed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.ndimage import binary_closing, binary_dilation, uniform_filter1d

from fxplugins.frontends import mel
from fxplugins.training.augmentation import normalise_power
from fxregistry.contract.arrays import Bools, Floats
from recipes.data.categories import EVERYDAY_SOUNDS, get_category
from recipes.data.corpus import EFFECTS, RATE, Clip
from recipes.data.rendering import augment, mix_crowd, mix_distant_audience, raise_voice, sample_speed
from recipes.data.spectrograms import ROWS_PER_FRAME, compute_spectrogram
from recipes.data.synthetic import synthesise_noise, synthesise_tone, synthesise_wind
from recipes.parallel import map_seeded

_FAMILIES = {
    **dict.fromkeys(("boo", "gasp", "murmur", "chant"), "crowd"),
    **dict.fromkeys(("umpire", "line_call", "commentator"), "speech"),
    **dict.fromkeys(("ball_hit", "bounce", "court_ambience"), "noise"),
}
_EXAMPLE_COUNTS = {"speech": 3, "music": 5, "noise": 3, "everyday": 6, "solo laughter": 4, "podcast": 3}
_RARE_EXAMPLE_COUNT = 14
# Categories that resemble a reaction are sampled more often.
_HARD_NEGATIVES = {"rain", "traffic", "sea waves", "wind", "running water", "fire", "restaurant", "hen", "crying"}
_HARD_NEGATIVE_WEIGHT = 2.5
_ACTIVE_RANGE_DB = 19
_AUDIBLE_RANGE_DB = 32
# Shorter gaps, in rows, count as part of the sound: a breath between two bursts belongs to the laugh.
_MAX_GAP_ROWS = {"solo laughter": 20, "speech": 12, "everyday": 10, **dict.fromkeys(EFFECTS, 20)}
# The synthetic sounds for each 4,000 clips: (category, count, sampling weight).
_SYNTHETIC_SOUNDS = (
    ("laughter crowd", 700, 0.1),
    ("applause crowd", 300, 0.12),
    ("cheer crowd", 300, 0.08),
    ("speech crowd", 250, 0.06),
    ("distant laughter", 600, 0.17),
    ("distant applause", 150, 0.12),
    ("tone", 700, 0.2),
    ("floor", 60, 1.0),
    ("wind", 200, 0.4),
)
_CROWD_SIZES = {"laughter": 12, "applause": 6, "cheer": 3, "speech": 10}


@dataclass(frozen=True)
class Example:
    """One rendering of a sound. `amplitudes` are square roots of powers, whose mean over active rows is 1.

    Rows that are audible and not active are ignored in the loss. A podcast has `soft_targets`, (rows, outputs).
    """

    amplitudes: Floats
    is_active: Bools
    is_audible: Bools
    soft_targets: Floats | None = None


@dataclass(frozen=True)
class Sound:
    """The examples of one source. The mixer samples by `family` and `weight`; `labels` are its positive outputs."""

    family: str
    labels: tuple[str, ...]
    category: str
    identity: str
    examples: list[Example]
    weight: float


def _create_example(samples: Floats, family: str) -> Example:
    powers = compute_spectrogram(np.pad(normalise_power(samples), mel.FRAME))
    level = uniform_filter1d(powers[:, : mel.BANDS].mean(axis=1), 5)
    peak = np.percentile(level, 98)
    gap = _MAX_GAP_ROWS.get(family, 1)
    is_active = binary_closing(np.pad(level >= peak / 10 ** (_ACTIVE_RANGE_DB / 10), gap), np.ones(gap))[gap:-gap]
    is_audible = is_active | (level > peak / 10 ** (_AUDIBLE_RANGE_DB / 10))
    first, last = np.flatnonzero(is_audible)[[0, -1]]
    if family in {"solo laughter", "everyday"}:
        # The noise of the recording is a negative, or it would identify the class.
        is_audible &= binary_dilation(is_active, iterations=12)
    rows = slice(max(first - 3, 0), last + 15)
    amplitudes = np.sqrt(powers[rows] / (level[is_active].mean() + 1e-20)).astype(np.float16)
    return Example(amplitudes, is_active[rows], is_audible[rows])


def _describe_clip(clip: Clip) -> tuple[str, tuple[str, ...], str]:
    """Return a clip's family, labels and category."""
    if clip.kind == "one-person":
        return "solo laughter", ("laughter",), "laughter"
    family = clip.also[0] if clip.also else _FAMILIES.get(clip.label, clip.label)
    category = get_category(clip.kind) if clip.label == "noise" else clip.label
    if category in EVERYDAY_SOUNDS:
        return "everyday", (category,), category
    return family, clip.also or (family,), category


def _render_recorded(clips: Sequence[Clip], rooms: Sequence[Floats], seed: int) -> list[Sound]:
    group_sizes = Counter((clip.label, clip.kind, clip.group) for clip in clips)
    category_sizes = Counter(_describe_clip(clip)[2] for clip in clips)

    def render_clip(index: int, rng: np.random.Generator) -> list[Sound]:
        clip = clips[index]
        samples = clip.load_samples()[: 20 * RATE]
        family, labels, category = _describe_clip(clip)

        def render(samples: Floats, count: int, log_deviation: float, speed: float = 1) -> list[Example]:
            room_probability = 0.35 if family == "solo laughter" else 0.55
            speeds = (speed * sample_speed(rng, log_deviation) for _ in range(count))
            return [_create_example(augment(samples, rooms, rng, each, room_probability), family) for each in speeds]

        # Sample by recording and by category, so that one large source does not dominate its class.
        weight = group_sizes[clip.label, clip.kind, clip.group] ** -0.5 * min(len(samples) / RATE, 8) ** 0.5
        if family in {"noise", "everyday"}:
            weight *= category_sizes[category] ** -0.3 * (_HARD_NEGATIVE_WEIGHT if category in _HARD_NEGATIVES else 1)
        if category in {"cough", "sneeze", "scream"}:
            weight *= 6 if category == "scream" else 2
        # Crowds range from children to stadiums, far wider than their few recordings.
        log_deviation = 0.09 if family in _EXAMPLE_COUNTS else 0.15
        examples = render(samples, _EXAMPLE_COUNTS.get(family, _RARE_EXAMPLE_COUNT), log_deviation)
        sounds = [Sound(family, labels, category, clip.group, examples, weight)]
        if family == "speech":
            raised = render(raise_voice(samples[: 10 * RATE], rng), 1, 0.09, 1.2)
            sounds.append(Sound(family, labels, "", clip.group, raised, weight * 0.35))
        if family == "noise":
            # Far from its own speed a noise is another sound, which triples the variety.
            for speed in (0.62, 1.55):
                shifted = render(samples[: 5 * RATE], 2, 0.04, speed)
                sounds.append(Sound(family, labels, "", f"{clip.group}@{speed}", shifted, weight * 0.25))
        return sounds

    return list(chain.from_iterable(map_seeded(render_clip, len(clips), seed)))


def _render_synthetic(clips: Sequence[Clip], rooms: Sequence[Floats], seed: int) -> list[Sound]:
    sources = [clip for clip in clips if clip.label in _CROWD_SIZES]
    audio = map_seeded(lambda index, _: sources[index].load_samples()[: 7 * RATE], len(sources), seed)
    voices = {
        label: [a for clip, a in zip(sources, audio, strict=True) if clip.label == label] for label in _CROWD_SIZES
    }
    # Recordings of several people are fewer than those of one, and count three times in a crowd.
    voices["laughter"] += 2 * [
        a for clip, a in zip(sources, audio, strict=True) if (clip.label, clip.kind) == ("laughter", "")
    ]
    jobs = [(name, weight) for name, count, weight in _SYNTHETIC_SOUNDS for _ in range(count * len(clips) // 4000)]

    def render_sound(index: int, rng: np.random.Generator) -> Sound:
        name, weight = jobs[index]
        if name == "floor":
            return Sound("floor", (), "", "", [_create_example(synthesise_noise(rng, 12), "floor")], weight)
        if name == "wind":
            return Sound("noise", ("noise",), "wind", "", [_create_example(synthesise_wind(rng), "noise")], weight)
        if name == "tone":
            tone = synthesise_tone(rng)
            examples = [_create_example(augment(tone, rooms, rng, sample_speed(rng, 0.04)), "noise") for _ in range(3)]
            return Sound("noise", ("noise",), "", f"tone {index}", examples, weight)
        label = name.removesuffix(" crowd").removeprefix("distant ")
        family = "crowd" if label == "speech" else label
        if name == "distant laughter":
            samples = mix_distant_audience(voices[label], rng, _CROWD_SIZES[label])
            if rng.random() < 0.3:
                # A few people clap or cheer while the others laugh.
                others = mix_distant_audience(voices[str(rng.choice(["applause", "cheer"]))], rng, 2)
                samples = normalise_power(samples) + normalise_power(others) * 10 ** rng.uniform(-0.7, -0.3)
        else:
            is_distant = name == "distant applause"
            samples = (
                mix_distant_audience(voices[label], rng, 2)
                if is_distant
                else mix_crowd(voices[label], rng, _CROWD_SIZES[label], 0.8)
            )
            samples = augment(samples, rooms, rng, sample_speed(rng, 0.09))
        return Sound(
            family, (family,), "murmur" if label == "speech" else label, "", [_create_example(samples, family)], weight
        )

    return map_seeded(render_sound, len(jobs), seed + 1)


def render_clips(clips: Sequence[Clip], rooms: Sequence[Floats], seed: int) -> list[Sound]:
    """Return the sounds of labelled `clips`, and crowds and tones synthesised beside them."""
    clips = [clip for clip in clips if clip.label != "rir"]
    return _render_recorded(clips, rooms, seed) + _render_synthetic(clips, rooms, seed)


def render_podcasts(clips: Sequence[Clip], targets: Floats, rooms: Sequence[Floats], seed: int) -> list[Sound]:
    """Return the sounds of podcast excerpts, each with its (frames, outputs) model-labelled `targets`."""

    def render_clip(index: int, rng: np.random.Generator) -> Sound:
        samples, examples = clips[index].load_samples(), []
        for version in range(_EXAMPLE_COUNTS["podcast"]):
            speed = sample_speed(rng, 0.1) if version else 1
            powers = compute_spectrogram(
                normalise_power(augment(samples, rooms, rng, speed, 0.3) if version else samples)
            )
            frames = np.rint(np.arange(len(powers)) * speed / ROWS_PER_FRAME).astype(int)
            amplitudes = np.sqrt(powers / (powers[:, : mel.BANDS].mean() + 1e-20)).astype(np.float16)
            every_row = np.ones(len(powers), bool)
            examples.append(Example(amplitudes, every_row, every_row, targets[index].take(frames, 0, mode="clip")))
        return Sound("podcast", (), "", "", examples, 1)

    return map_seeded(render_clip, len(clips), seed)
