import json
from pathlib import Path

import pytest

from fxplugins import FxError
from fxplugins.formats.subtitles import TimedText, read_subtitles
from helpers.commands import invoke_command
from helpers.moments import install_tone_pack, write_tone_recording

DIALOGUE = (
    "1\r\n00:00:01,000 --> 00:00:03,000\r\n<i>Knock knock.</i>\r\n\r\n2\r\n00:00:07,000 --> 00:00:08,000\r\nWho?\r\n"
)
ARGUMENTS = ["captions", "show.wav", "--pack", "tones"]


@pytest.fixture(autouse=True)
def _create_show(home, tmp_path, monkeypatch):
    install_tone_pack(home)
    monkeypatch.chdir(tmp_path)
    write_tone_recording("show.wav", 12, [(1, 3, "speech"), (4, 6, "giggle"), (9, 11, "cough")])
    Path("show.srt").write_text(DIALOGUE, newline="")


def read_texts(name):
    return [cue.text for cue in read_subtitles(Path(name)).get_cues()]


def test_sounds_but_not_speech_are_merged_once_and_in_place():
    invoke_command(*ARGUMENTS, "--transcript", "show.srt", "-o", "show.srt")
    merged = Path("show.srt").read_bytes()
    assert read_texts("show.srt") == ["Knock knock.", "[giggle]", "Who?", "[cough]"]
    assert read_subtitles(Path("show.srt")).get_cues()[1] == TimedText(4, 6, "[giggle]")
    assert merged.startswith(DIALOGUE.partition("\r\n\r\n")[0].encode())
    assert Path("show.srt.bak").read_bytes() == DIALOGUE.encode()

    assert "added: 0" in invoke_command(*ARGUMENTS, "--transcript", "show.srt", "-o", "show.srt").stderr
    assert Path("show.srt").read_bytes() == merged


def test_label_of_two_packs_gives_one_cue_without_a_pack_name(home):
    install_tone_pack(home, "other")
    invoke_command(*ARGUMENTS, "--pack", "other", "--transcript", "show.srt", "-o", "out.srt")
    assert read_texts("out.srt") == ["Knock knock.", "[giggle]", "Who?", "[cough]"]


def test_output_extension_sets_the_format_of_whisper_json():
    Path("show.json").write_text(json.dumps({"segments": [{"start": 1, "end": 3, "text": " R&D <3"}]}))
    invoke_command(*ARGUMENTS, "--transcript", "show.json", "--only", "cough", "-o", "out.vtt")
    assert "R&amp;D &lt;3" in Path("out.vtt").read_text()
    assert read_texts("out.vtt") == ["R&D <3", "[cough]"]


def test_events_come_from_a_label_file():
    Path("labels.txt").write_text("5\t6\tdoor slam\n")
    invoke_command(*ARGUMENTS, "--transcript", "show.srt", "--events", "labels.txt", "-o", "out.ass")
    assert read_texts("out.ass") == ["Knock knock.", "Who?", "[door slam]"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o a.srt", "give --transcript"),
        ("--transcript show.srt -o a.txt", ".srt, .vtt"),
        ("--transcript show.srt -o show.wav", "is an input"),
    ],
)
def test_invalid_request_is_refused(arguments, message):
    with pytest.raises(FxError, match=message):
        invoke_command(*ARGUMENTS, *arguments.split())
