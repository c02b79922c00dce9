"""The pack `everyday`: speech, music and other common sounds. None of them is a highlight."""

from fxregistry.contract.arrays import Arrays
from recipes.packs.class_fitting import ClassSpec, Stages, train_pack

# The window of a short sound, in frames.
_SHORT_WINDOW = 5
# A verifier's gate for a logit offset of 1.5. Speech has none: it would run at every pause.
_GATE = (-1.5, 4.5, 0.5)
# Gunshots are absent: their presence F1 on held-out recordings is below 0.8.
SPECS = (
    ClassSpec("speech", "#7f7f7f", "utterances", 0.5, cost_ratio=1.6, window_frames=7),
    ClassSpec("music", "#8e6bbf", "pieces of music", 1, cost_ratio=2),
    ClassSpec("cough", "#d55e00", "coughs", 1.5, cost_ratio=0.5, window_frames=_SHORT_WINDOW, gate=_GATE),
    ClassSpec("sneeze", "#cc79a7", "sneezes", 2.5, cost_ratio=0.5, window_frames=_SHORT_WINDOW, gate=(-0.5, 5.5, 0.5)),
    ClassSpec("scream", "#e7298a", "screams", 1.5, gate=_GATE),
    ClassSpec("breath", "#56b4e9", "breaths", 1.5, cost_ratio=2, window_frames=_SHORT_WINDOW),
    ClassSpec("dog_bark", "#a6761d", "barks", 1.5, cost_ratio=0.5, window_frames=_SHORT_WINDOW, gate=_GATE),
    ClassSpec("baby_cry", "#b8b000", "cries", 1.5),
    ClassSpec("whistle", "#1b9e9e", "whistles", 1.5, cost_ratio=2, gate=_GATE),
    ClassSpec("typing", "#4d7c0f", "bursts of typing", 1.5, cost_ratio=2),
)


def train_everyday(held_out: Arrays, stages: Stages) -> None:
    train_pack("everyday", "Speech, music and other everyday sounds", SPECS, held_out, stages, highlight=False)
