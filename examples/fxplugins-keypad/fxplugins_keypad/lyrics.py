"""`--format lrc`: events as timed lyrics, which music players show while the audio plays."""

import fxplugins


def format_timestamp(seconds):
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"[{minutes:02}:{hundredths / 100:05.2f}]"


def render_lrc(result):
    return "".join(
        f"{format_timestamp(event.start)}{event.label}\n{format_timestamp(event.end)}\n" for event in result.events
    )


@fxplugins.hookimpl
def register_writers(register):
    register(fxplugins.Writer("lrc", "lrc", render_lrc))
