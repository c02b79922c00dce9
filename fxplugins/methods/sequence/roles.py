"""The roles of a sequence pack's classes: those that its manifest stores, and the defaults for training."""

import re
from collections.abc import Iterable

from fxplugins.methods.sequence.settings import PackSettings, parse_settings
from fxregistry.contract.results import Role
from fxregistry.contract.sound_classes import Pack

_KEYWORDS: dict[Role, set[str]] = {
    "speech": {"speech", "umpire", "commentator", "commentary", "announcer", "referee", "voice", "talk", "speaker"},
    "stroke": {"hit", "stroke", "shot", "serve", "racquet", "racket", "forehand", "backhand", "volley", "smash"},
    "crowd": {"crowd", "applause", "cheer", "cheering", "clapping", "audience"},
    "quiet": {"silence", "silent", "quiet"},
}


def infer_labels_with_role(role: Role, labels: Iterable[str]) -> list[str]:
    """Return the labels that contain an English keyword of `role`, in the singular or the plural."""
    return [label for label in labels if _KEYWORDS[role] & _split_words(label)]


def _split_words(label: str) -> set[str]:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", label)
    return {form for word in map(str.lower, words) for form in (word, word.removesuffix("s"))}


def get_roles(pack: Pack) -> dict[str, Role]:
    """Map labels to their stored roles. A manifest without `speech` gets the training default for it."""
    settings = parse_settings(pack.settings, PackSettings)
    speech = infer_labels_with_role("speech", settings.labels) if settings.speech is None else settings.speech
    labels_by_role: dict[Role, Iterable[str]] = {
        "quiet": filter(None, [settings.quiet]),
        "speech": speech,
        "stroke": settings.strokes,
        "crowd": settings.crowd,
    }
    return {label: role for role, labels in labels_by_role.items() for label in labels}
