"""Sets of mixtures as the networks' inputs, stored as memory-mapped arrays."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from fxplugins.frontends import mel, speech_encoder
from fxregistry.contract.arrays import Arrays, Floats
from recipes.checkpoints import create_once
from recipes.data.bank import Sound
from recipes.data.corpus import EFFECTS
from recipes.data.mixtures import Mixer
from recipes.data.spectrograms import COLUMN_COUNT, ROWS_PER_FRAME, get_encoder_powers
from recipes.parallel import map_seeded

# The level at which Whisper receives audio: the mean mel power of speech at about -23 dBFS.
_WHISPER_LEVEL = 0.01
_WHISPER_RANGE = 8


def _compute_whisper_input(spectrogram: Floats) -> Floats:
    powers = get_encoder_powers(spectrogram[mel.LEVEL_FRAMES :])
    log_mel = np.log10(powers * (_WHISPER_LEVEL / (powers.mean() + 1e-12)) + 1e-10)
    return np.asarray(np.maximum(log_mel, log_mel.max() - _WHISPER_RANGE) / 4 + 1)


def _compute_encoder_input(spectrogram: Floats) -> Floats:
    powers = get_encoder_powers(spectrogram[mel.LEVEL_FRAMES - speech_encoder.LEVEL_FRAMES // 2 :])
    return mel.compute_relative_log(powers, speech_encoder.LEVEL_FRAMES)


# Each maps a joint spectrogram, with mel.LEVEL_FRAMES rows of history, to a network's input.
INPUTS: Mapping[str, Callable[[Floats], Floats]] = {
    "mel_cnn": lambda spectrogram: mel.compute_relative_log(spectrogram[:, : mel.BANDS]),
    "speech_encoder": _compute_encoder_input,
    "whisper": _compute_whisper_input,
}


def _number_names(names: Sequence[str]) -> np.ndarray:
    """Number the names, with -1 for an empty one. A last entry of -1 serves frames without a foreground."""
    numbers = {name: number for number, name in enumerate(sorted(set(names) - {""}))}
    return np.array([*(numbers.get(name, -1) for name in names), -1], np.int32)


def write_dataset(
    directory: Path, bank: Sequence[Sound], inputs: Sequence[str], shape: tuple[int, int], seed: int
) -> None:
    """Write (mixture count, row count) = `shape` mixtures, as one `.npy` file for each of `inputs` and each target."""
    mixture_count, row_count = shape
    mixer = Mixer(bank, row_count, mel.BANDS if list(inputs) == ["mel_cnn"] else COLUMN_COUNT)
    categories = _number_names([sound.category for sound in bank])
    # Telling one audience or speaker from another would work against detecting them as one class.
    anonymous = {*EFFECTS, "solo laughter", "speech"}
    identities = _number_names(["" if sound.family in anonymous else sound.identity for sound in bank])

    def mix(rng: np.random.Generator) -> Arrays:
        spectrogram, targets = mixer.mix(rng)
        foreground = targets.foreground[::ROWS_PER_FRAME]
        return {name: INPUTS[name](spectrogram).astype(np.float16) for name in inputs} | {
            "probabilities": targets.probabilities[::ROWS_PER_FRAME].astype(np.float16),
            "weights": targets.weights[::ROWS_PER_FRAME].astype(np.float16),
            "categories": categories[foreground],
            "identities": identities[foreground],
        }

    with create_once(directory) as temporary:
        temporary.mkdir()
        (temporary / "categories.txt").write_text("\n".join(sorted({sound.category for sound in bank} - {""})), "utf-8")
        arrays = {
            name: np.lib.format.open_memmap(temporary / f"{name}.npy", "w+", value.dtype, (mixture_count, *value.shape))
            for name, value in mix(np.random.default_rng(seed)).items()
        }

        def write_mixture(index: int, rng: np.random.Generator) -> None:
            for name, value in mix(rng).items():
                arrays[name][index] = value

        map_seeded(write_mixture, mixture_count, seed)


def read_dataset(directory: Path) -> Arrays:
    return {path.stem: np.load(path, mmap_mode="c") for path in directory.glob("*.npy")}
