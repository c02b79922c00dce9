import json

import pytest

from fxplugins import LabelError
from fxplugins.formats.subtitles import TimedText
from fxplugins.transcripts.reading import read_transcript
from fxplugins.transcripts.retiming import retime_cues, split_cues
from helpers.moments import create_transcript

SENTENCES = (TimedText(1, 2, "Good evening."), TimedText(3, 4.5, "Sit down!"))
WORDS = [(1, 1.4, " Good"), (1.4, 2, " evening."), (3, 3.5, " Sit"), (3.5, 4.5, " down!")]
SEGMENTS = [{"avg_logprob": float("nan"), "start": s.start, "end": s.end, "text": f" {s.text}"} for s in SENTENCES]
TIMED_WORDS = [{"start": start, "end": end, "word": text} for start, end, text in WORDS]


def get_texts(items):
    return [item.text for item in items]


@pytest.mark.parametrize(
    "document",
    [
        {"text": "", "segments": SEGMENTS},
        SEGMENTS,
        {"segments": [{"start": 0, "end": 9, "text": "Good evening. Sit down!", "words": TIMED_WORDS}]},
        {"words": TIMED_WORDS},
        {"chunks": [{"timestamp": [start, end], "text": text} for start, end, text in WORDS]},
        {"chunks": [{"timestamp": [s.start, s.end], "text": s.text} for s in SENTENCES]},
        {
            "transcription": [
                {"offsets": {"from": s.start * 1000, "to": s.end * 1000}, "text": s.text} for s in SENTENCES
            ]
        },
    ],
)
def test_every_layout_of_whisper_json_gives_the_same_sentences(document, tmp_path):
    (tmp_path / "show.json").write_text(json.dumps(document))
    assert read_transcript(tmp_path / "show.json").sentences == SENTENCES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"text": "Hello."}', "needs timestamps"),
        ('{"segments": [{"start": 2, "end": 1, "text": "a b"}]}', "cannot end at 1 s"),
        ('{"segments": [{"start": "soon"}]}', r"segments\[0\].start"),
    ],
)
def test_json_without_valid_times_is_refused(text, message, tmp_path):
    (tmp_path / "show.json").write_text(text)
    with pytest.raises(LabelError, match=message):
        read_transcript(tmp_path / "show.json")


def test_a_sentence_spans_cues_and_pauses():
    transcript = create_transcript(
        (0, 2, "Mr. Smith said,"), (6, 8, '"Go home."'), (8, 9, "[laughter]"), (9, 10, "- So"), (14, 15, "we did.")
    )
    assert transcript.sentences == (TimedText(0, 8, 'Mr. Smith said, "Go home."'), TimedText(9, 15, "So we did."))


def test_a_boundary_within_a_cue_ends_a_sentence_but_not_a_passage():
    transcript = create_transcript((0, 4, "One two. Three"), (4, 6, "four."), (7, 8, "Five."))
    assert get_texts(transcript.sentences) == ["One two.", "Three four.", "Five."]
    assert transcript.passages == (TimedText(0, 6, "One two. Three four."), TimedText(7, 8, "Five."))


def test_text_without_spaces_is_split_at_its_full_stops():
    transcript = create_transcript((0, 2, "こんにちは。今日"), (2, 4, "は晴れ。"))
    assert get_texts(transcript.sentences) == ["こんにちは。", "今日は晴れ。"]


def test_unpunctuated_text_is_split_at_its_longest_pauses():
    cues = [(start, start + (2.5 if start % 9 == 6 else 3), "and so it goes") for start in range(0, 90, 3)]
    assert [sentence.start for sentence in create_transcript(*cues).sentences] == list(range(0, 90, 9))


def test_retiming_follows_the_playback_order_and_drops_the_words_that_were_cut():
    transcript = create_transcript(
        (10, 14, "aaa bbb ccc ddd"), (20, 22, "Two\nlines."), (22, 26, "[music]"), (40, 41, "Gone.")
    )
    segments = [(19, 24), (12, 15)]
    assert retime_cues(split_cues(transcript, segments).cues, segments) == [
        TimedText(1, 3, "Two\nlines."),
        TimedText(3, 5, "[music]"),
        TimedText(5, 7, "ccc ddd"),
    ]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([" Très", " bien."], ["Très bien."]),
        ([" Очень", " хорошо."], ["Очень хорошо."]),
        (["こんにちは", "今日は晴れ"], ["こんにちは", "今日は晴れ"]),
        ([" Good", " \ud800evening."], ["Good ?evening."]),
    ],
)
def test_word_chunks_are_joined_into_cues_in_scripts_with_spaces(texts, expected, tmp_path):
    chunks = [{"timestamp": [index, index + 1], "text": text} for index, text in enumerate(texts)]
    (tmp_path / "show.json").write_text(json.dumps({"chunks": chunks}))
    assert get_texts(read_transcript(tmp_path / "show.json").cues) == expected
