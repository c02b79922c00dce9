"""Presence of the installed `everyday` classes in the clips that no network was trained on."""

from collections.abc import Sequence

import fxplugins
from recipes.data.categories import get_everyday_label
from recipes.data.corpus import Clip
from recipes.packs.evaluation_sets import count_presence

_SOURCE_LABELS = ("noise", "speech", "music")


def _select_trials(clips: Sequence[Clip]) -> list[tuple[Clip, str]]:
    """Return the held-out noises, speech and music, each with its label in `everyday`, or `noise`."""
    selected = (clip for clip in clips if clip.held_out and clip.label in _SOURCE_LABELS)
    return [(clip, get_everyday_label(clip.kind) or clip.label) for clip in selected]


def print_presence_table(clips: Sequence[Clip]) -> None:
    detector = fxplugins.Detector(pack="everyday", curves=False)
    trials = [
        (label, {event.label for event in detector.detect(clip.path).events}) for clip, label in _select_trials(clips)
    ]
    print(f"{len(trials)} clips\n\n| Class | Clips found | False alarms | F1 |\n|---|---|---|---|")
    for model in detector.models:
        counts = count_presence(trials, model.label)
        found = f"{counts.hits} of {counts.hits + counts.misses}"
        print(f"| `{model.label}` | {found} | {counts.false_alarms} | {counts.f1:.2f} |")
