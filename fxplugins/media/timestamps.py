"""The mapping from a container's timestamps to the timeline that a player shows, for audio and video alike."""

import math
from dataclasses import dataclass

lazy import av
lazy from av.container import InputContainer

_MAX_OVERLAP_SECONDS = 1
_MAX_GAP_SECONDS = 6 * 3600
# For formats that FFmpeg flags as discontinuous: MPEG streams and Ogg.
_MAX_BROADCAST_GAP_SECONDS = 60
_END_TOLERANCE_SECONDS = 1
# In a pipe other formats, and AVI anywhere, may state a duration that their writer only estimated.
_FORMATS_WITH_EXACT_DURATION = {"flac", "mov"}


@dataclass(frozen=True)
class RestartRule:
    """Distinguishes a restart of the timestamps, as in concatenated files, from a gap or an overlap."""

    max_gap_seconds: float
    end_seconds: float = math.inf

    def is_restart(self, jump_seconds: float, position_seconds: float) -> bool:
        """Return whether a timestamp `jump_seconds` after the expected `position_seconds` is a restart."""
        return not -_MAX_OVERLAP_SECONDS < jump_seconds < min(self.max_gap_seconds, self.end_seconds - position_seconds)


def get_format_name(container: InputContainer) -> str:
    """Return the demuxer's first name, such as `mov` for MP4."""
    return container.format.name.partition(",")[0]


def get_timeline_origin(container: InputContainer) -> float:
    """Return the timestamp, in seconds, that a player shows as zero."""
    return (container.start_time or 0) / av.time_base


def get_stated_duration(container: InputContainer, *, is_piped: bool = False) -> float:
    """Return the duration in seconds that a header states, or 0 if FFmpeg only estimates it."""
    name = get_format_name(container)
    is_reliable = name in _FORMATS_WITH_EXACT_DURATION if is_piped else name != "avi"
    is_stated = container.duration_estimation_method == "stream"
    return (container.duration or 0) / av.time_base if is_stated and is_reliable else 0


def get_restart_rule(container: InputContainer, *, is_piped: bool = False) -> RestartRule:
    """Return the restart rule for every stream of `container`."""
    is_broadcast = container.format.flags & av.format.Flags.ts_discont.value
    end_seconds = (get_stated_duration(container, is_piped=is_piped) or math.inf) + _END_TOLERANCE_SECONDS
    return RestartRule(_MAX_BROADCAST_GAP_SECONDS if is_broadcast else _MAX_GAP_SECONDS, end_seconds)
