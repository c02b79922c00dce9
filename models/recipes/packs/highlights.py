"""The pack `highlights`: audience reactions."""

from fxregistry.contract.arrays import Arrays
from recipes.data.corpus import COLOURS
from recipes.packs.class_fitting import ClassSpec, Stages, train_pack

# Real recordings give lower logits than mixtures, hence the offsets. A cost ratio below 1 favours recall.
SPECS = (
    ClassSpec(
        "laughter",
        COLOURS["laughter"],
        "laughs",
        2.2,
        cost_ratio=0.4,
        lag_frames=2,
        window_frames=7,
        gate=(-1.3, 4.2, 0.5),
    ),
    ClassSpec(
        "applause", COLOURS["applause"], "rounds of applause", 2.5, cost_ratio=0.8, lag_frames=1, gate=(0, 5, 0.5)
    ),
    ClassSpec("cheer", COLOURS["cheer"], "cheers", 2.5, cost_ratio=0.66, lag_frames=2, gate=(0, 5, 0.5)),
)


def train_highlights(held_out: Arrays, stages: Stages) -> None:
    train_pack("highlights", "Laughter, applause and cheer", SPECS, held_out, stages, highlight=True)
