"""Mutated subtitles and Whisper JSON give valid transcripts and captions, or an FxError."""

import json
from itertools import pairwise

import pytest

from fxplugins import Event
from fxplugins.formats.editors.sound_cues import find_missing_cues
from fxplugins.formats.subtitles import parse_subtitles
from fxplugins.transcripts.reading import read_as_subtitles, read_transcript
from fxplugins.transcripts.retiming import retime_cues, split_cues
from helpers.fuzzing import fuzz_parser

MUTATION_COUNT = 400
WORDS = [(1, 1.4, " Good"), (1.4, 2, " evening."), (3, 3.5, " Sit"), (3.5, 14.5, "-in!")]
TIMED_WORDS = [{"start": start, "end": end, "word": text} for start, end, text in WORDS]
FILES = {
    "a.srt": "1\n00:00:01,000 --> 00:00:03,000\n<i>Good evening.</i> Sit\n\n2\n00:00:08,000 --> 00:01:19,500\ndown!\n",
    "a.vtt": "WEBVTT\n\nfirst\n00:01.000 --> 00:03.000 line:0\n<v Ann>so<00:00:01.500> &lt; then\n\nNOTE checked\n\n"
    "00:08.000 --> 00:29.500\nso\n(LAUGHS)\n",
    "a.ass": "[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\n"
    "Style: Main,Georgia,31,&H000000FF,&H000000FF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,2,2,2,10,10,10,1\n\n"
    "[Events]\nDialogue: 0,0:00:01.00,0:00:03.00,Main,Ann,0,0,0,,{\\i1}Good{\\i0}\\Nevening.\n"
    "Dialogue: 0,0:00:08.00,0:00:09.50,Main,,0,0,0,,Sit down!\n",
    "whisper.json": json.dumps({"segments": [{"start": 0, "end": 15, "text": "Good evening.", "words": TIMED_WORDS}]}),
    "api.json": json.dumps({"words": TIMED_WORDS}),
    "transformers.json": json.dumps(
        {"chunks": [{"timestamp": [1, 2], "text": "Good evening."}, {"timestamp": [3, None], "text": "Sit down!"}]}
    ),
    "cpp.json": json.dumps({"transcription": [{"offsets": {"from": 1000, "to": 2000}, "text": "Good evening."}]}),
}


def check_transcript(path):
    transcript = read_transcript(path)
    segments = [(2, 9), (0, 1.5)]
    retimed_cues = retime_cues(split_cues(transcript, segments).cues, segments)
    for item in (*transcript.cues, *transcript.words, *transcript.passages, *retimed_cues):
        assert 0 <= item.start <= item.end
        assert item.text.encode(errors="replace").decode() == item.text
    assert all(first.end <= second.start for first, second in pairwise(transcript.sentences))


@pytest.mark.parametrize("name", FILES)
def test_mutated_file_gives_a_valid_transcript_or_an_error(tmp_path, name):
    fuzz_parser(check_transcript, tmp_path / name, FILES[name], MUTATION_COUNT)


@pytest.mark.parametrize("target", ["srt", "vtt", "ass"])
@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.ass", "whisper.json"])
def test_mutated_file_gives_captions_with_the_sound_cue_or_an_error(tmp_path, name, target):
    def check_captions(path):
        subtitles = read_as_subtitles(path)
        subtitles.get_cues()
        subtitles = subtitles.convert(target)
        text = subtitles.insert_cues(find_missing_cues(subtitles, [Event(4, 6, "applause")]))
        assert "[applause]" in [cue.text for cue in parse_subtitles(text, path).get_cues()]

    fuzz_parser(check_captions, tmp_path / name, FILES[name], MUTATION_COUNT // 2)
