"""The training clips and podcast excerpts, split by source recording."""

import csv
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import soundfile

from fxregistry.contract.arrays import Floats
from recipes.data.categories import get_everyday_label

RATE = 16000
EFFECTS = ("laughter", "applause", "cheer")
COLOURS = {"laughter": "#e69f00", "applause": "#0072b2", "cheer": "#009e73"}
MODELS = Path(__file__).parents[2] / "fxmodels"
_HELD_OUT_GROUPS = slice(3, None, 7)
# A larger group is a whole collection under one name. Holding it out would remove most of its category.
_MAX_HELD_OUT_GROUP_SIZE = 30


@dataclass(frozen=True)
class Clip:
    """An audio file. `group` names its source recording, and `also` its further labels."""

    path: Path
    label: str
    also: tuple[str, ...]
    kind: str
    group: str
    held_out: bool
    has_licence: bool = True

    def load_samples(self) -> Floats:
        samples: Floats = soundfile.read(self.path, dtype="float32")[0]
        return samples


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table))


def _select_held_out(groups: Iterable[str]) -> list[str]:
    return sorted(groups, key=lambda name: zlib.crc32(name.encode()))[_HELD_OUT_GROUPS]


def read_clips(directory: Path) -> list[Clip]:
    """Read `clips.csv`. One recording in seven of each label is held out, for calibration and for settings."""
    rows = read_table(directory / "clips.csv")
    group_sizes = Counter(row["group"] for row in rows)
    strata = defaultdict(list)
    for group, row in {row["group"]: row for row in rows}.items():
        if group_sizes[group] <= _MAX_HELD_OUT_GROUP_SIZE:
            strata[row["label"], get_everyday_label(row["kind"]), row["kind"] == "one-person"].append(group)
    held_out = {group for groups in strata.values() for group in _select_held_out(groups)}
    return [
        Clip(
            directory / row["file"],
            row["label"],
            tuple(row["also"].replace(";", " ").split()),
            row["kind"],
            row["group"],
            row["group"] in held_out,
            not row["licence"].startswith("unstated"),
        )
        for row in rows
    ]


def read_podcasts(directory: Path) -> list[Clip]:
    """Read the unlabelled excerpts in `index.csv`. One show in seven is held out."""
    rows = read_table(directory / "index.csv")
    held_out = _select_held_out({row["group"] for row in rows})
    return [Clip(directory / row["file"], "podcast", (), "", row["group"], row["group"] in held_out) for row in rows]
