"""Small transformers models that tests build, and the audio that they classify."""

import numpy as np
import torch
import transformers

SAMPLE_RATE = 16000
TONE_LABELS = ["hiss", "low tone", "Laughter, high"]


def synthesise_sound(label_index, sample_count, rng):
    """Return faint noise, with a tone for each label but the first."""
    tone = np.sin(2 * np.pi * (0, 300, 3000)[label_index] * np.arange(sample_count) / SAMPLE_RATE)
    return (0.3 * tone + rng.normal(0, 0.01, sample_count)).astype(np.float32)


def save_ast(directory, labels=TONE_LABELS, *, training_steps=0, **config_fields):
    """Save an AST for windows of 0.5 s, trained on `synthesise_sound` for `training_steps`."""
    torch.manual_seed(0)
    shape = {"num_mel_bins": 32, "max_length": 50}
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.ASTConfig(id2label=dict(enumerate(labels)), **shape, **sizes, **config_fields)
    network, extractor = transformers.ASTForAudioClassification(config), transformers.ASTFeatureExtractor(**shape)
    rng, targets = np.random.default_rng(0), torch.arange(12) % len(TONE_LABELS)
    windows = [synthesise_sound(index, SAMPLE_RATE // 2, rng) for index in targets.tolist()]
    inputs = extractor(windows, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(training_steps):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(**inputs).logits, targets).backward()
        optimiser.step()
    network.save_pretrained(directory)
    extractor.save_pretrained(directory)
    return directory


def save_wav2vec2(directory):
    """Save an untrained wav2vec2 encoder with four layers."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 64}
    transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=(8,) * 7, **sizes)).save_pretrained(directory)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(directory)
    return directory
