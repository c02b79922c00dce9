"""Reading timelines through OpenTimelineIO's adapters, in the Python that FXPLUGINS_OTIO_PYTHON names.

OpenTimelineIO has no build for the project's Python. Run as a script there, this module prints what it reads.
"""

import json
import os
import subprocess
import sys

PYTHON_VARIABLE = "FXPLUGINS_OTIO_PYTHON"


def read_timelines(paths, rate, *, is_unmodified=False):
    """Return, for each path, its tracks' clips and markers in frames at `rate`. See `_correct_fcpxml_adapter`."""
    from helpers.commands import skip_unavailable

    python = os.environ.get(PYTHON_VARIABLE) or skip_unavailable(f"{PYTHON_VARIABLE} is not set")
    command = [python, "-I", __file__, repr(float(rate)), str(is_unmodified), *map(str, paths)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def _describe_timeline(path, rate, is_unmodified):
    import opentimelineio as otio

    def get_frames(time_range):
        return [round(time.to_seconds() * rate, 3) for time in (time_range.start_time, time_range.duration)]

    def describe_markers(item):
        return [{"name": marker.name, "frames": get_frames(marker.marked_range)} for marker in item.markers]

    def describe_clip(clip):
        return {
            "name": clip.name,
            "frames": get_frames(clip.source_range),
            "record_start": get_frames(clip.range_in_parent())[0],
            "url": getattr(clip.media_reference, "target_url", None),
            "markers": describe_markers(clip),
            "comments": list(clip.metadata.get("cmx_3600", {}).get("comments", [])),
            "enabled": clip.enabled and clip.metadata.get("fcp_xml", {}).get("enabled") != "FALSE",
        }

    if path.endswith(".fcpxml") and not is_unmodified:
        _correct_fcpxml_adapter(otio.adapters.from_name("fcpx_xml").module())
    timeline = otio.adapters.read_from_file(path, **({"rate": rate} if path.endswith(".edl") else {}))
    timeline = timeline[0] if isinstance(timeline, otio.schema.SerializableCollection) else timeline
    tracks = [{"kind": track.kind, "clips": list(map(describe_clip, track.find_clips()))} for track in timeline.tracks]
    return {"tracks": tracks, "markers": describe_markers(timeline.tracks)}


def _correct_fcpxml_adapter(module):
    """Make the arithmetic exact. Version 1.0.0 truncates 29.97 fps to 29, and floating-point frame counts too."""
    from fractions import Fraction

    import opentimelineio as otio

    def get_rate(reader, format_id):
        numerator, denominator = reader._format_frame_duration(format_id)
        return Fraction(int(denominator), int(numerator))

    def count_frames(text, rate):
        return float(Fraction((text or "0s").rstrip("s")) * Fraction(rate).limit_denominator(1001))

    module.FcpxXml._format_frame_rate = lambda reader, format_id: float(get_rate(reader, format_id))
    module.FcpxXml._number_of_frames = lambda reader, text, format_id: count_frames(text, get_rate(reader, format_id))
    module.to_rational_time = lambda text, rate: otio.opentime.RationalTime(count_frames(text, rate), rate)


if __name__ == "__main__":
    print(json.dumps([_describe_timeline(path, float(sys.argv[1]), sys.argv[2] == "True") for path in sys.argv[3:]]))
