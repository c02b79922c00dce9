"""Mutated label files, review files and moment lists give valid results or an FxError.

`test_label_round_trips` fuzzes what our label writers produce. These are the other layouts.
"""

import math

import pytest

from fxplugins import Event, Moment, compare
from fxplugins.formats.limits import MAX_SECONDS
from fxplugins.formats.reading import read_label_file
from fxplugins.formats.review import (
    FORMAT_NAME,
    Detection,
    Header,
    ReviewedEvent,
    ReviewedMoment,
    ReviewedRange,
    encode_action,
    encode_header,
)
from fxplugins.formats.tables.rows import has_time_rows
from fxplugins.moments.export import render_moments
from fxplugins.moments.lists import read_moments
from helpers.fuzzing import fuzz_parser
from helpers.labels import build_result, write_silence

MUTATION_COUNT = 400
EDITOR_FORMATS = ["youtube", "vtt", "srt", "reaper", "audition", "edl", "resolve-markers", "fcpxml", "premiere", "otio"]
EVENTS = [Event(11.5, 12, "laughter", 0.9), Event(33, 34.25, "applause", 0.5)]
MOMENTS = [Moment(30, 36, "applause", 1, 1.0, title="So, no."), Moment(8, 13, "laughter", 2, 0.5)]
FOREIGN_FILES = {
    "units.csv": "start_ms;length (min);label;confidence;score\n1500;0,5;a;0,9;3\n90000;1;b?;1;4\nTotal;1,5\n",
    "samples.csv": "file,start_sample,end_sample,sr,label\na.wav,8000,12000,8000,a\nb.wav\n",
    "clock.txt": "# checked\n0:02 0:04.25 a b\n1:00:08.5 1:00:09 c\n",
    "dcase.tsv": "a.wav\tstreet\t1.5\t2\tcar\tmixture\nb.wav\tstreet\t3\t4.25\tdog\tmixture\n",
    "visualiser.csv": "2.000000000,0,2.250000000,a\n8.500000000,1,1.000000000,b\n",
    "spreadsheet.csv": '2,2.25,0.9,a\n8.5,1,1,"b, c"\n1214.125,2.875,0.5,d\n',
    "raven.txt": "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tCall\n"
    "1\tWaveform 1\t1\t2\ta.wav\t1\tx\n2\tWaveform 1\t61.5\t63\tb.wav\t1.5\tx\n",
    "short.TextGrid": 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0 40 <exists> 2\n'
    '"IntervalTier" "a" 0 40 2\n0 5e-02 "x"\n0.05 40 ""\n"TextTier" "b" 0 40 1\n3 "y"\n',
    "values.json": '{"duration": 9, "events": [{"start": 1, "end": 2, "label": "a", "confidence": 0.5}]}',
    "scaper.jams": '{"annotations": [{"namespace": "scaper", "data": '
    '[{"time": 1, "duration": 2, "value": {"label": "a"}, "confidence": 0.5}]}]}',
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    source = write_silence(tmp_path_factory.mktemp("media") / "show.wav", 1)
    return build_result(EVENTS, str(source), duration=60)


@pytest.fixture
def check_labels(registry):
    def check_labels(path):
        events = [event for events in read_label_file(path, registry).values() for event in events]
        for event in events:
            assert 0 <= event.start <= event.end <= MAX_SECONDS
            assert all(map(math.isfinite, (event.confidence, *event.values.values())))
        return events

    return check_labels


@pytest.fixture
def check_moments(registry):
    def check_moments(path):
        moments = read_moments(path, registry)
        assert len({moment.rank for moment in moments}) == len(moments)
        assert all(0 <= each.start < each.end <= MAX_SECONDS and math.isfinite(each.score) for each in moments)

    return check_moments


@pytest.mark.parametrize("name", FOREIGN_FILES)
def test_mutated_label_file_can_be_scored_or_is_refused(check_labels, tmp_path, name):
    def check_file(path):
        has_time_rows(path)
        events = check_labels(path)
        assert compare([(events, events)]).frame_error_rate == 0

    fuzz_parser(check_file, tmp_path / name, FOREIGN_FILES[name], MUTATION_COUNT // 2)


@pytest.mark.parametrize("name", EDITOR_FORMATS)
def test_mutated_editor_file_gives_valid_events_or_an_error(check_labels, registry, result, tmp_path, name):
    writer = registry.writers[name]
    fuzz_parser(check_labels, tmp_path / f"a.{writer.extension}", writer.render(result), MUTATION_COUNT)


@pytest.mark.parametrize("name", ["table", "csv", "json", "audacity", "edl", "fcpxml", "premiere", "otio"])
def test_mutated_moment_list_gives_valid_moments_or_an_error(check_moments, registry, result, tmp_path, name):
    writer = registry.writers[name]
    text = render_moments(result, MOMENTS, writer)
    fuzz_parser(check_moments, tmp_path / f"moments.{writer.extension}", text, MUTATION_COUNT)


def test_mutated_review_gives_valid_events_and_moments_or_an_error(check_labels, check_moments, tmp_path):
    actions = [
        {"a": ReviewedEvent(5, 7, "laughter", "accepted", Detection(4, 7, "applause")), "b": ReviewedRange(0, 30)},
        {"c": ReviewedMoment(1, 8, "laughter", 0.5, "Title"), "d": ReviewedEvent(9, 10, "cheer", "unsure")},
        {"b": None},
    ]
    content = encode_header(Header(FORMAT_NAME, 1, "a.wav", 60, ("laughter",))) + b"".join(map(encode_action, actions))
    for check_file in (check_labels, check_moments):
        fuzz_parser(check_file, tmp_path / "a.wav.review", content.decode(), MUTATION_COUNT)
