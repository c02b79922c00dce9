"""Formatting of times for messages and tables."""


def format_time(seconds: float) -> str:
    """Format as `m:ss.s`, or `h:mm:ss.s` from an hour on."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"
