"""Whisper's pretrained encoder, on inputs shorter than 30 s."""

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

# name: the revision on the Hugging Face hub.
_REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
}
_PREFIX = "model.encoder."
HEAD_DIMENSION = 64


def read_encoder_weights(name: str) -> dict[str, Tensor]:
    with safe_open(hf_hub_download(name, "model.safetensors", revision=_REVISIONS[name]), "pt") as file:
        keys = file.keys()
        return {key.removeprefix(_PREFIX): file.get_tensor(key) for key in keys if key.startswith(_PREFIX)}


class EncoderLayer(nn.Module):
    """One transformer layer, whose parameters have the names of the checkpoint's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = nn.ModuleDict(
            {f"{name}_proj": nn.Linear(width, width, name != "k") for name in ("q", "k", "v", "out")}
        )
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, hidden: Tensor, attention_bias: Tensor | None = None) -> Tensor:
        normalised = self.self_attn_layer_norm(hidden)
        queries, keys, values = (
            self.self_attn[f"{name}_proj"](normalised).unflatten(2, (-1, HEAD_DIMENSION)).transpose(1, 2)
            for name in "qkv"
        )
        attended = functional.scaled_dot_product_attention(queries, keys, values, attention_bias)
        hidden = hidden + self.self_attn["out_proj"](attended.transpose(1, 2).flatten(2))
        output: Tensor = hidden + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(hidden)), approximate="tanh"))
        return output


class WhisperEncoder(nn.Module):
    """The convolutions and the first `layer_count` layers of a checkpoint's encoder."""

    def __init__(self, weights: dict[str, Tensor], layer_count: int) -> None:
        super().__init__()
        width, band_count, kernel = weights["conv1.weight"].shape
        self.conv1 = nn.Conv1d(band_count, width, kernel, padding=1)
        self.conv2 = nn.Conv1d(width, width, kernel, stride=2, padding=1)
        self.layers = nn.ModuleList(EncoderLayer(width) for _ in range(layer_count))
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        self.positions = nn.Buffer(weights["embed_positions.weight"].float(), persistent=False)

    def embed(self, log_mel: Tensor) -> Tensor:
        """Map (batch, mel frames, bands) to (batch, mel frames / 2, width), without positions."""
        hidden = functional.gelu(self.conv1(log_mel.transpose(1, 2)), approximate="tanh")
        return functional.gelu(self.conv2(hidden), approximate="tanh").transpose(1, 2)

    def forward(self, log_mel: Tensor) -> Tensor:
        """Return the normalised outputs of the middle and the last layer side by side, pooled to 80 ms."""
        hidden = self.embed(log_mel)
        outputs = [hidden + self.positions[: hidden.shape[1]]]
        for layer in self.layers:
            outputs.append(layer(outputs[-1]))
        selected = [functional.layer_norm(each, each.shape[2:]) for each in (outputs[len(outputs) // 2], outputs[-1])]
        return pool_frames(torch.cat(selected, dim=2), 4)


def pool_frames(values: Tensor, stride: int) -> Tensor:
    """Average each `stride` frames of (batch, frames, channels), dropping a remainder."""
    return values[:, : values.shape[1] // stride * stride].unflatten(1, (-1, stride)).mean(dim=2)
