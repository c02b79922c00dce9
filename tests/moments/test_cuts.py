from fxplugins import Event, Result, write_cut
from fxplugins.moments.cuts import create_cut_edit_list, plan_cut
from helpers.commands import run_ffmpeg
from helpers.rendering import create_lavfi_inputs


def test_timeline_keeps_the_end_of_video_that_is_longer_than_its_audio(tmp_path):
    source = run_ffmpeg(*create_lavfi_inputs("testsrc=s=32x32:d=4", "sine=d=2"), tmp_path / "in.mp4")
    result = Result(source=str(source), duration=2, sample_rate=44100, pack="", events=(Event(0, 1, "cough"),))
    plan = plan_cut(result, ["cough"], [])
    clips = [(clip.start, clip.end) for clip in create_cut_edit_list(result, plan).clips]
    assert clips == write_cut(source, tmp_path / "cut.mp4", remove=plan.removed) == [(1, 4)]
