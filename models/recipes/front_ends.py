"""The stages that lead from the corpus to both trained front ends. Each is skipped if its result is in the cache."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from fxplugins.frontends import mel
from fxregistry.contract.arrays import Arrays, Floats
from recipes.checkpoints import create_once
from recipes.data.bank import Sound, render_clips, render_podcasts
from recipes.data.corpus import MODELS, RATE, Clip
from recipes.data.datasets import INPUTS, read_dataset, write_dataset
from recipes.data.spectrograms import compute_spectrogram
from recipes.data.targets import OUTPUTS
from recipes.inference import compute_mel_cnn_logits, compute_speech_encoder_logits
from recipes.mel_cnn.training import train_mel_cnn
from recipes.speech_encoder.teacher import TeacherHead, compute_teacher_features, train_teacher_head
from recipes.speech_encoder.training import train_speech_encoder

_INITIAL_MEL_CNN = MODELS / "front_ends/mel-cnn-989f16cc.npz"
_MIXTURE_ROWS = 400
_PODCAST_SAMPLES = 12 * RATE
# name: (inputs, (mixture count, row count), seed)
_DATASETS = {
    "teacher": (("whisper", "speech_encoder"), (2000, _MIXTURE_ROWS), 1),
    "speech_encoder": (("speech_encoder",), (8000, _MIXTURE_ROWS), 3),
    "mel_cnn": (("mel_cnn",), (32000, _MIXTURE_ROWS), 4),
    "held_out": (("mel_cnn", "speech_encoder"), (800, 600), 5),
}
# Added to the teacher's laughter logit on podcasts: it learned from posed laughs, and spontaneous ones are fainter.
LAUGHTER_LOGIT_OFFSET = 1.3
# The initial mel CNN's part in the laughter logit. Its errors differ from the teacher's.
_FIRST_STAGE_FRACTION = 0.3
# Probabilities outside this range become 0 or 1. Soft negatives would teach that real speech resembles laughter.
_UNCERTAIN_RANGE = (0.3, 0.8)
_LAUGHTER = OUTPUTS.index("laughter")
log = logging.getLogger(__name__)


class FrontEndRecipe:
    """Each property is one stage, and computes the stages that it depends on."""

    def __init__(self, clips: Sequence[Clip], podcasts: Sequence[Clip], cache: Path) -> None:
        self._clips = clips
        self._podcasts = podcasts
        self._cache = cache
        self._banks: dict[bool, list[Sound]] = {}
        self._podcast_banks: dict[bool, list[Sound]] = {}

    @cached_property
    def mel_cnn(self) -> Arrays:
        def train() -> Arrays:
            with np.load(_INITIAL_MEL_CNN) as initial:
                return train_mel_cnn(self.get_dataset("mel_cnn"), dict(initial), self._cache / "mel_cnn.pt")

        return self._get_cached("mel_cnn", train)

    @cached_property
    def speech_encoder(self) -> Arrays:
        def train() -> Arrays:
            checkpoint = self._cache / "speech_encoder.pt"
            return train_speech_encoder(self._create_distillation_set(), self.get_dataset("speech_encoder"), checkpoint)

        return self._get_cached("speech_encoder", train)

    @cached_property
    def podcast_targets(self) -> Floats:
        """The teacher's (excerpts, frames, OUTPUTS) probabilities."""

        def predict() -> Arrays:
            logits = self._teacher_head.predict_logits(self._podcast_features)
            first_stage = compute_mel_cnn_logits(self._compute_podcast_inputs("mel_cnn"), _INITIAL_MEL_CNN)
            logits[..., _LAUGHTER] += _FIRST_STAGE_FRACTION * (first_stage[..., _LAUGHTER] - logits[..., _LAUGHTER])
            return {"logits": logits}

        logits = self._get_cached("podcast_logits", predict)["logits"].astype(np.float32)
        logits[..., _LAUGHTER] += LAUGHTER_LOGIT_OFFSET
        return np.asarray(np.interp(expit(logits), _UNCERTAIN_RANGE, (0, 1)), np.float32)

    def get_held_out_logits(self, mel_cnn_path: Path, speech_encoder_path: Path) -> tuple[Floats, Floats]:
        """Return the two exported front ends' (mixtures, frames, OUTPUTS) logits on the held-out data set."""
        dataset = self.get_dataset("held_out")
        first = self._get_cached(
            mel_cnn_path.stem, lambda: {"logits": compute_mel_cnn_logits(dataset["mel_cnn"], mel_cnn_path)}
        )
        second = self._get_cached(
            speech_encoder_path.stem,
            lambda: {"logits": compute_speech_encoder_logits(dataset["speech_encoder"], speech_encoder_path)},
        )
        return first["logits"], second["logits"]

    def get_dataset(self, name: str) -> Arrays:
        directory = self._cache / "datasets" / name
        if not directory.exists():
            is_held_out = name == "held_out"
            bank = self._get_bank(is_held_out)
            if name != "teacher":
                bank = bank + self._get_podcast_bank(is_held_out)
            log.info("mixing the data set %s", name)
            write_dataset(directory, bank, *_DATASETS[name])
        return read_dataset(directory)

    @cached_property
    def _rooms(self) -> list[Floats]:
        return [clip.load_samples() for clip in self._clips if clip.label == "rir"]

    @cached_property
    def _teacher_set(self) -> Arrays:
        dataset = self.get_dataset("teacher")
        return dataset | self._get_cached(
            "teacher_features", lambda: {"teacher": compute_teacher_features(dataset["whisper"])}
        )

    @cached_property
    def _teacher_head(self) -> TeacherHead:
        return train_teacher_head(self._teacher_set, self._cache / "teacher.pt")

    @cached_property
    def _podcast_features(self) -> Floats:
        def compute() -> Arrays:
            return {"teacher": compute_teacher_features(self._compute_podcast_inputs("whisper"))}

        return self._get_cached("podcast_features", compute)["teacher"]

    def _compute_podcast_inputs(self, name: str) -> Floats:
        spectrograms = (
            compute_spectrogram(np.resize(clip.load_samples(), _PODCAST_SAMPLES)) for clip in self._podcasts
        )
        return np.stack(
            [INPUTS[name](np.pad(each, ((mel.LEVEL_FRAMES, 0), (0, 0)))).astype(np.float16) for each in spectrograms]
        )

    def _create_distillation_set(self) -> Arrays:
        """Return the teacher's mixtures, then the start and the end of each training podcast, at the same length."""
        mixtures = self._teacher_set | self._compute_teacher_targets(self._teacher_set["teacher"])
        podcasts = self._compute_teacher_targets(self._podcast_features) | {
            "speech_encoder": self._compute_podcast_inputs("speech_encoder"),
            "probabilities": self.podcast_targets.astype(np.float16),
            "weights": np.ones(self.podcast_targets.shape, np.float16),
        }
        indices = self._get_podcast_indices(is_held_out=False)
        return {
            name: np.concatenate([mixtures[name], values[indices, :length], values[indices, -length:]])
            for name, values in podcasts.items()
            for length in [mixtures[name].shape[1]]
        }

    def _compute_teacher_targets(self, features: Floats) -> Arrays:
        # The mean at each frame index encodes the absolute position, which the speech encoder does not have.
        centred = features - features.mean(axis=0, dtype=np.float32).astype(np.float16)
        return {"teacher": centred, "teacher_logits": self._teacher_head.predict_logits(features)}

    def _get_podcast_indices(self, is_held_out: bool) -> list[int]:
        return [index for index, clip in enumerate(self._podcasts) if clip.held_out == is_held_out]

    def _get_bank(self, is_held_out: bool) -> list[Sound]:
        if is_held_out not in self._banks:
            log.info("rendering the %s clips", "held-out" if is_held_out else "training")
            self._banks[is_held_out] = render_clips(
                [c for c in self._clips if c.held_out == is_held_out], self._rooms, 0
            )
        return self._banks[is_held_out]

    def _get_podcast_bank(self, is_held_out: bool) -> list[Sound]:
        if is_held_out not in self._podcast_banks:
            indices = self._get_podcast_indices(is_held_out)
            clips = [self._podcasts[index] for index in indices]
            self._podcast_banks[is_held_out] = render_podcasts(clips, self.podcast_targets[indices], self._rooms, 2)
        return self._podcast_banks[is_held_out]

    def _get_cached(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        path = self._cache / f"{name}.npz"
        if not path.exists():
            arrays = compute()
            with create_once(path) as temporary:
                np.savez(temporary, allow_pickle=False, **arrays)
        with np.load(path) as stored:
            return dict(stored)
