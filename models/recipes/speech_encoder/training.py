"""Fine-tunes the speech encoder to detect OUTPUTS, and to reproduce the teacher's features and logits."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fxplugins.frontends.speech_encoder import DIMENSION
from fxregistry.contract.arrays import Arrays
from recipes.data.spectrograms import ENCODER_FILTERS
from recipes.data.targets import MASKED_AUDIENCE_WEIGHT, OUTPUTS
from recipes.optimisation import DEVICE, DetectionHead, augment_log_mel, crop_batch, fit, load_tensors, sample_batch
from recipes.speech_encoder.network import SpeechEncoderModule
from recipes.speech_encoder.teacher import Standardiser
from recipes.speech_encoder.whisper import read_encoder_weights

MODEL = "openai/whisper-tiny"
STEP_COUNT = 6000
# Examples in a batch from the data set that has the teacher's outputs, and from the one that has labels alone.
_DISTILLATION_BATCH_SIZE = 8
_LABELLED_BATCH_SIZE = 5
_CROP_FRAMES = 50
_LEARNING_RATE = 4e-4
# For the parameters that Whisper does not have.
_NEW_LEARNING_RATE = 1e-3
_FEATURE_WEIGHT = 12.0
_LOGIT_WEIGHT = 0.5
_LAUGHTER = OUTPUTS.index("laughter")


def train_speech_encoder(distillation: Arrays, labelled: Arrays, checkpoint: Path) -> Arrays:
    """Return the arrays of a trained front end, with a linear read-out for each of OUTPUTS."""
    torch.manual_seed(0)
    tensors = load_tensors(distillation, ["speech_encoder", "teacher", "teacher_logits"])
    labelled_tensors = load_tensors(labelled, ["speech_encoder"])
    network, head = SpeechEncoderModule(read_encoder_weights(MODEL)), DetectionHead(DIMENSION)
    standardise = Standardiser(tensors["teacher"])
    feature_regression, logit_regression = nn.Linear(DIMENSION, tensors["teacher"].shape[2]), nn.Linear(DIMENSION, 1)
    nn.init.zeros_(feature_regression.weight)
    nn.init.constant_(logit_regression.bias, -4)
    read_outs = nn.ModuleList([head, feature_regression, logit_regression])
    model = nn.ModuleList([network, read_outs]).to(DEVICE)

    def compute_loss() -> Tensor:
        first = crop_batch(sample_batch(tensors, _DISTILLATION_BATCH_SIZE), _CROP_FRAMES)
        second = crop_batch(sample_batch(labelled_tensors, _LABELLED_BATCH_SIZE), _CROP_FRAMES)
        batch = {name: torch.cat([first[name], second[name]]) for name in second}
        # Audiences under louder speech are left to the first stage.
        batch["weights"] = batch["weights"].masked_fill(batch["weights"] == MASKED_AUDIENCE_WEIGHT, 0.5)
        features = network(augment_log_mel(batch["speech_encoder"].float()))
        distilled = features[:_DISTILLATION_BATCH_SIZE]
        feature_loss = functional.smooth_l1_loss(feature_regression(distilled).float(), standardise(first["teacher"]))
        logit_loss = functional.smooth_l1_loss(
            logit_regression(distilled)[..., 0].float(), first["teacher_logits"][..., _LAUGHTER]
        )
        return head.compute_loss(features, batch) + _FEATURE_WEIGHT * feature_loss + _LOGIT_WEIGHT * logit_loss

    new_parameters = [network.mean_position, *network.position_biases, *read_outs.parameters()]
    groups = [{"params": network.whisper.parameters()}, {"params": new_parameters, "lr": _NEW_LEARNING_RATE}]
    optimiser = torch.optim.AdamW(groups, _LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    fit(model, compute_loss, [optimiser], STEP_COUNT, checkpoint)
    return {"filters": ENCODER_FILTERS, **network.export_arrays(), **head.export_arrays()}
