from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fxplugins import Event, Model, UsageError, find_moments
from helpers.moments import create_curve, create_match_result, create_show_result, create_transcript

THREE_REACTIONS = create_show_result(
    [(30, 32, "laughter", 0.2), (100, 104, "applause", 0.9), (200, 208, "laughter", 0.3)]
)
ONE_LAUGH = create_show_result([(100, 104, "laughter", 1)])
JOKE = create_transcript(
    (80, 88, "An earlier thought."),
    (89, 93, "So I went to the bank,"),
    (93, 96, "and asked for a loan."),
    (97, 100, "They laughed."),
    (104.4, 110, "Anyway, next topic."),
)
REACTIONS = st.lists(
    st.tuples(st.floats(0, 280), st.floats(0.1, 20), st.sampled_from(["laughter", "applause"])), max_size=30
)
PROPERTY_SETTINGS = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def assert_intervals(moments, *expected):
    assert np.array([(m.start, m.end) for m in moments]) == pytest.approx(np.array(expected), abs=0.1)


def create_random_result(reactions):
    return create_show_result([(start, start + length, label, length / 20) for start, length, label in reactions])


def test_moments_are_in_order_of_time_and_ranked_by_area():
    moments = find_moments(THREE_REACTIONS)
    assert [(m.rank, m.label) for m in moments] == [(3, "laughter"), (1, "applause"), (2, "laughter")]
    assert [m.score for m in moments] == pytest.approx([0.4 / 3.6, 1, 2.4 / 3.6], abs=0.01)
    assert_intervals(moments, (24, 33), (94, 105), (194, 209))


def test_top_and_duration_are_maxima():
    assert [m.rank for m in find_moments(THREE_REACTIONS, top=2)] == [1, 2]
    assert len(find_moments(THREE_REACTIONS, top=50, duration=1000)) == 3
    assert find_moments(create_show_result([]), top=5, duration=60) == []


def test_duration_removes_the_default_count_limit():
    result = create_show_result([(20 * index, 20 * index + 1, "laughter", 0.5) for index in range(1, 14)])
    assert len(find_moments(result)) == 10
    assert len(find_moments(result, duration=200)) == 13


def test_duration_skips_a_moment_that_does_not_fit():
    assert_intervals(find_moments(THREE_REACTIONS, duration=22), (24, 33), (94, 105))


def test_duration_is_not_padded_with_a_negligible_moment():
    result = create_show_result([(30, 30.5, "laughter", 0.5), (100, 108, "laughter", 1)])
    assert len(find_moments(result)) == 2
    assert_intervals(find_moments(result, duration=200), (94, 109))


def test_a_long_ovation_does_not_make_a_laugh_negligible():
    assert (
        len(find_moments(create_show_result([(30, 33, "laughter", 1), (100, 200, "applause", 1)]), duration=200)) == 2
    )


@pytest.mark.parametrize("limit", ["duration", "max_length"])
def test_a_trimmed_moment_keeps_the_start_of_its_reaction(limit):
    assert_intervals(find_moments(create_show_result([(100, 160, "applause", 1)]), **{limit: 8}), (96, 104))


def test_cuts_fall_in_a_pause_not_between_syllables():
    pauses = [(91, 91.6), (93.5, 93.66), (97, 98), (105.2, 105.7)]
    [moment] = find_moments(create_show_result([(100, 104, "laughter", 1)], pauses=pauses))
    assert 91 < moment.start < 91.6
    assert 105.2 < moment.end < 105.7


def test_a_pause_in_speech_is_preferred_to_quiet_speech():
    result = replace(ONE_LAUGH, level=create_curve("", "level", 300, [(93, 94, 0.002)], 0.01))
    speech = create_curve("speech", "confidence", 300, [(90.5, 91.7, 0.0)], 1.0)
    assert 93 < find_moments(result)[0].start < 94
    assert 90.5 < find_moments(result, speech=speech)[0].start < 91.7


def test_an_earlier_reaction_counts_as_a_pause():
    result = create_show_result([(90.4, 91.6, "laughter", 1), (100, 104, "laughter", 1)])
    assert 90.4 < find_moments(result, top=1)[0].start < 91.6


def test_lead_and_tail_stay_within_the_recording():
    assert_intervals(find_moments(ONE_LAUGH, lead=0, tail=0), (100, 104))
    assert_intervals(find_moments(ONE_LAUGH, lead=20, tail=5), (80, 109))
    assert_intervals(find_moments(ONE_LAUGH, lead=1e300, tail=1e300), (0, 300))


def test_a_neighbour_that_is_not_selected_does_not_shorten_the_lead():
    result = create_show_result([(60, 85, "laughter", 0.1), (100, 104, "laughter", 1)])
    warnings = []
    assert_intervals(find_moments(result, top=1, lead=20, warn=warnings.append), (80, 105))
    assert warnings == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lead": 20}, "moment 1 at 1:25.0 has a lead of 15.0 s, not 20 s: it is limited by the previous moment"),
        ({"lead": 200, "top": 1}, "limited by the start of the recording"),
        ({"lead": 20, "top": 1, "max_length": 10}, "lead of 9.0 s, not 20 s: it is limited by max-length"),
        ({"lead": 20, "top": 1, "duration": 10}, "limited by duration"),
    ],
)
def test_a_shortened_lead_is_explained(options, cause):
    warnings = []
    result = create_show_result([(60, 85, "laughter", 0.1), (100, 104, "laughter", 1)])
    find_moments(result, **options, warn=warnings.append)
    [warning] = warnings
    assert cause in warning


def test_neighbours_merge_and_take_the_strongest_label():
    reactions = [(100, 102, "laughter", 0.2), (101, 103, "applause", 0.9), (109, 110, "laughter", 1)]
    [moment] = find_moments(create_show_result(reactions))
    assert (moment.label, len(moment.events)) == ("applause", 3)
    assert_intervals([moment], (94, 111))


def test_a_long_group_splits_only_at_a_gap_of_five_seconds_or_more():
    laughs = [(time, time + 2, "laughter", 0.5) for time in range(20, 50, 5)]
    assert len(find_moments(create_show_result(laughs))) == 1
    first, second = find_moments(create_show_result([*laughs, (53, 55, "laughter", 1)]))
    assert 47 <= first.end <= second.start < 48


def test_continuous_laughter_is_split():
    result = create_show_result([(time, time + 2, "laughter", 0.5) for time in range(10, 290, 4)])
    assert max(moment.duration for moment in find_moments(result, top=100)) < 60


def test_a_class_that_is_not_a_highlight_is_ranked_only_on_request():
    result = create_show_result([(30, 32, "laughter", 0.2), (100, 110, "cough", 1)], labels=["laughter", "cough"])
    result = replace(result, models=(result.models[0], replace(result.models[1], highlight=False)))
    assert [moment.label for moment in find_moments(result)] == ["laughter"]
    assert [moment.label for moment in find_moments(result, only=["cough"])] == ["cough"]


@pytest.mark.parametrize("gains", [(1, 0.01), (0.01, 1), (1, 0.01, 1)])
def test_the_same_act_scores_the_same_at_another_recording_level(gains):
    laughs = [(0, 3), (20, 26), (41, 43), (54, 60)]
    act = 0.01 * np.random.default_rng(0).lognormal(0, 1, 750).astype(np.float32)
    reactions = [(60 * index + a, 60 * index + b, "laughter", 1) for index in range(len(gains)) for a, b in laughs]
    result = create_show_result(reactions, 60 * len(gains))
    level = replace(result.level, values=np.concatenate([gain * act for gain in gains]))
    # One event at a time, because the last of an act and the first of the next would form one reaction.
    scores = []
    for label, events in (("first", result.events[::2]), ("second", result.events[1::2])):
        relabelled = tuple(replace(event, label=label) if event in events else event for event in result.events)
        moments = find_moments(replace(result, level=level, events=relabelled), only=[label], lead=0, tail=0)
        scores.append(np.reshape([moment.score for moment in moments], (len(gains), 2)))
    for each in scores:
        assert each == pytest.approx(np.tile(each[0], (len(gains), 1)), rel=0.2)


def test_a_louder_reaction_of_one_act_scores_higher():
    result = create_show_result([(50, 54, "laughter", 1), (100, 104, "laughter", 1)])
    level = create_curve("", "level", 300, [(50, 54, 0.001), (100, 104, 0.01)], 0.01)
    assert [moment.score for moment in find_moments(replace(result, level=level))] == pytest.approx([0.5, 1], abs=0.01)


def test_a_transcript_gives_sentence_boundaries_and_the_title():
    [moment] = find_moments(ONE_LAUGH, transcript=JOKE)
    assert (moment.start, moment.end, moment.title) == (88.85, 104.25, "They laughed.")


def test_an_explicit_tail_extends_to_the_end_of_the_sentence():
    assert find_moments(ONE_LAUGH, transcript=JOKE, tail=1)[0].end == 110.15


def test_max_length_drops_whole_sentences_before_it_cuts_one():
    warnings = []
    [moment] = find_moments(ONE_LAUGH, transcript=JOKE, max_length=9, warn=warnings.append)
    assert (moment.start, moment.end, warnings) == (96.85, 104.25, [])
    [moment] = find_moments(ONE_LAUGH, transcript=JOKE, max_length=2, warn=warnings.append)
    assert 97 < moment.start < 100 < moment.end
    assert "starts inside a sentence: it is limited by max-length" in warnings[0]


def test_duration_prefers_a_weaker_moment_to_one_that_would_start_inside_a_sentence():
    result = create_show_result([(50, 52, "laughter", 0.5), (100, 104, "laughter", 1)])
    transcript = create_transcript((45, 50, "Short joke."), (70, 100, "A very long joke."))
    assert [moment.title for moment in find_moments(result, duration=15, transcript=transcript)] == ["Short joke."]
    warnings = []
    assert len(find_moments(ONE_LAUGH, duration=15, transcript=transcript, warn=warnings.append)) == 1
    assert "starts inside a sentence: it is limited by duration" in warnings[0]


def test_a_long_title_keeps_its_end():
    transcript = create_transcript((80, 100, "word " * 50 + "punchline."))
    [moment] = find_moments(ONE_LAUGH, transcript=transcript)
    assert moment.title.startswith("\u2026word ")
    assert moment.title.endswith(" punchline.")
    assert len(moment.title) <= 100


def test_a_transcriber_gets_only_the_audio_around_the_selected_moments():
    requests = []

    def transcribe(intervals):
        requests.append(intervals)
        return JOKE

    [moment] = find_moments(THREE_REACTIONS, top=1, transcript=transcribe)
    [[(start, end)]] = requests
    assert 80 < start < 89
    assert 105 < end < 115
    assert moment.title == "They laughed."


@PROPERTY_SETTINGS
@given(
    REACTIONS,
    st.none() | st.integers(1, 12),
    st.none() | st.floats(1, 200),
    st.none() | st.floats(1, 60),
    st.floats(0, 30),
    st.floats(0, 30),
    st.sampled_from([None, create_transcript(*((time, time + 6, "A sentence.") for time in range(0, 290, 7)))]),
)
def test_moments_never_overlap_or_exceed_a_limit(reactions, top, duration, max_length, lead, tail, transcript):
    limits = {"top": top, "duration": duration, "max_length": max_length, "lead": lead, "tail": tail}
    moments = find_moments(create_random_result(reactions), **limits, transcript=transcript)
    assert bool(moments) == bool(reactions)
    assert all(0 <= m.start < m.end <= 300 and m.events for m in moments)
    assert all(earlier.end <= later.start for earlier, later in pairwise(moments))
    assert sorted(m.rank for m in moments) == list(range(1, len(moments) + 1))
    assert len(moments) <= (top or 30)
    assert sum(m.duration for m in moments) <= (duration or 300) + 1e-5
    assert all(m.duration <= (max_length or 300) + 1e-5 for m in moments)


@PROPERTY_SETTINGS
@given(
    REACTIONS,
    st.lists(st.tuples(st.integers(1, 25), st.sampled_from([0, 0.25, 3])), min_size=20, max_size=60),
    st.none() | st.floats(0, 30),
    st.none() | st.floats(0, 5),
    # The longest sentence and a second of reaction always fit.
    st.none() | st.floats(27, 200),
)
def test_no_moment_starts_or_ends_inside_a_sentence(reactions, lengths_and_pauses, lead, tail, duration):
    starts = np.cumsum([0, *(length + pause for length, pause in lengths_and_pauses)]).tolist()
    cues = [
        (start, start + length, "Some words.") for start, (length, _) in zip(starts, lengths_and_pauses, strict=False)
    ]
    cues = [cue for cue in cues if cue[1] <= 300]
    limits = {"top": 30, "lead": lead, "tail": tail, "duration": duration}
    for moment in find_moments(create_random_result(reactions), **limits, transcript=create_transcript(*cues)):
        for time in (moment.start,) if duration else (moment.start, moment.end):
            assert not any(start + 0.001 < time < end - 0.001 for start, end, _ in cues)


def test_rallies_rank_by_strokes_and_crowd_and_end_with_the_crowd():
    rallies = [(20, 25, 5, 0.0), (60, 65, 5, 0.9), (100, 120, 20, 0.1), (122, 124, 2, 0.0)]
    moments = find_moments(create_match_result(rallies, crowds=[(40, 45), (65.5, 69)]))
    assert [(m.label, m.rank) for m in moments] == [("rally", 3), ("rally", 2), ("rally", 1), ("rally", 4)]
    assert_intervals(moments, (18, 26), (58, 70), (98, 120), (120, 125))


def test_rallies_without_a_stroke_count_or_a_crowd_response_are_ranked():
    rallies = (Event(20, 25, "rally"), Event(60, 65, "rally", values={"strokes": 4, "pace": 2}))
    moments = find_moments(replace(create_match_result([]), layers={"rallies": rallies}))
    assert [moment.score for moment in moments] == [0.25, 1]


def test_a_trimmed_rally_keeps_its_end():
    assert_intervals(find_moments(create_match_result([(100, 130, 25, 1)]), duration=10), (121, 131))


def test_a_sport_without_rallies_ranks_its_crowd():
    result = create_match_result([], crowds=[(40, 45), (100, 110)])
    whistle = replace(result.events[0], start=200, end=230, label="whistle")
    models = (*result.models, Model("whistle", "#000000", False, "", "", "", 1.0))
    moments = find_moments(replace(result, events=(*result.events, whistle), models=models))
    assert [(moment.label, moment.rank) for moment in moments] == [("fans", 2), ("fans", 1)]


@pytest.mark.parametrize(
    "option", [{"top": 0}, {"duration": 0}, {"lead": -1}, {"tail": float("nan")}, {"max_length": 0}]
)
def test_an_invalid_limit_is_named(option):
    with pytest.raises(UsageError, match=f"{next(iter(option)).replace('_', '-')} must be"):
        find_moments(THREE_REACTIONS, **option)


def test_a_result_without_curves_is_refused():
    with pytest.raises(UsageError, match="needs a result with curves"):
        find_moments(replace(THREE_REACTIONS, curves=(), level=None))
