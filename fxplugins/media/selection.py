"""The choice of audio tracks and channels."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, Self

from fxregistry.errors import UsageError

ALL_TRACKS: Final = "all"
_NUMBER_LIST = re.compile(r"\s*-?[0-9]{1,9}\s*(,\s*-?[0-9]{1,9}\s*)*")

# A number, a sequence of numbers, or the command line's text: "2", "1,3" and, for tracks, "all".
type NumberChoice = int | Sequence[int] | str | None


@dataclass(frozen=True)
class AudioSelection:
    """Audio track and channel numbers, counted from 1.

    With no `tracks`, the default track is selected. `channels` counts through the selected tracks in order, and
    with none, every channel is selected.
    """

    tracks: tuple[int, ...] | Literal["all"] = ()
    channels: tuple[int, ...] = ()

    @classmethod
    def parse(cls, track: NumberChoice = None, channel: NumberChoice = None) -> Self:
        """Validate the `track` and `channel` arguments of the API or the command line. Raises UsageError."""
        channels = _parse_numbers(channel, "channel must be a number or a list such as 1,2")
        if isinstance(track, str) and track.strip().lower() == ALL_TRACKS:
            return cls(ALL_TRACKS, channels)
        return cls(_parse_numbers(track, "track must be a number, a list such as 1,3, or all"), channels)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Return the selection that `to_settings` stored."""
        return cls.parse(settings.get("track"), settings.get("channel"))

    def to_settings(self) -> dict[str, Any]:
        """Return the JSON values of `track` and `channel` for `Result.settings`. A default is omitted."""
        settings: dict[str, Any] = {}
        for key, numbers in (("track", self.tracks), ("channel", self.channels)):
            if numbers == ALL_TRACKS:
                settings[key] = ALL_TRACKS
            elif numbers:
                settings[key] = numbers[0] if len(numbers) == 1 else list(numbers)
        return settings


DEFAULT_SELECTION = AudioSelection()


def _parse_numbers(choice: NumberChoice, requirement: str) -> tuple[int, ...]:
    """Return distinct numbers in the given order. Their range is checked against the file when it is opened."""
    if choice is None:
        return ()
    values: Any = choice if isinstance(choice, Sequence) else [choice]
    if isinstance(choice, str):
        values = [int(text) for text in choice.split(",")] if _NUMBER_LIST.fullmatch(choice) else []
    if not values or not all(hasattr(value, "__index__") for value in values):
        raise UsageError(f"{requirement}, got {choice!r}")
    return tuple(dict.fromkeys(map(operator.index, values)))
