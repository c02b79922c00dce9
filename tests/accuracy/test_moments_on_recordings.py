import json

import numpy as np

from benchmarks.moments import compute_quiet_score_ratios, evaluate_stage_moments
from fxplugins import read_labels
from helpers.commands import invoke_command, run_ffmpeg


def test_moments_on_stage_hold_marked_reactions(data):
    holds_reaction = [moment.holds_reaction for moment in evaluate_stage_moments(data / "stage")]
    assert len(holds_reaction) >= 20
    assert np.mean(holds_reaction) >= 0.95


def test_an_act_scores_within_a_fifth_at_minus_20_decibels(data):
    ratios = np.array(list(compute_quiet_score_ratios(data / "stage")))
    assert len(ratios) >= 20
    assert abs(ratios - 1).max() <= 0.2


def test_a_tennis_moment_is_a_rally_from_detections_and_from_labels(data):
    match = data / "rallies/melbourne_simon_monfils.flac"
    hits = read_labels(match.with_suffix(".txt"))
    for options in ([], ["--events", match.with_suffix(".txt")]):
        moments = json.loads(
            invoke_command("highlights", match, "--pack", "tennis", "--format", "json", *options).stdout
        )
        assert {moment["label"] for moment in moments["events"]} == {"rally"}
        assert sum(any(m["start"] <= hit.start <= m["end"] for m in moments["events"]) for hit in hits) >= 2


def test_whisper_titles_a_moment_and_subtitles_its_reel(data, tmp_path):
    excerpt = run_ffmpeg("-i", data / "stage/stage_a1.opus", "-t", 18, tmp_path / "show.wav")
    arguments = ["--transcribe", "--speech-model", "openai/whisper-tiny", "--reel", tmp_path / "best.wav"]
    [moment] = json.loads(invoke_command("highlights", excerpt, "--top", 1, "--format", "json", *arguments).stdout)[
        "events"
    ]
    assert "neck" in moment["title"]
    assert "neck" in (tmp_path / "best.srt").read_text()
