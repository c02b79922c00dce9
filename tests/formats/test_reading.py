"""Sessions, JSON, limits and plugins' readers."""

import bz2
import json

import pytest

from fxplugins import Event, LabelError
from fxplugins.formats import limits, sonic_visualiser
from fxplugins.formats.reading import read_labels

SESSION = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE sonic-visualiser>
<sv><data>
<model id="0" type="wavefile" file="missing.wav" sampleRate="48000" mainModel="true"/>
<model id="1" type="sparse" dimensions="3" subtype="region" sampleRate="48000" dataset="2"/>
<dataset id="2" dimensions="3">
  <point frame="96000" duration="48000" value="0" label="cheer &lt;é&gt;"/>
  <point frame="240000" duration="24000" value="0" label=""/>
  <point frame="480000" duration="24000" value="0" label="New Region"/>
</dataset>
<model id="3" type="sparse" dimensions="1" sampleRate="16000" dataset="4"/>
<dataset id="4" dimensions="1"><point frame="16000" label="New Point"/></dataset>
<model id="5" type="sparse" dimensions="2" sampleRate="48000" dataset="6"/>
<dataset id="6" dimensions="2"><point frame="0" value="0.1" label="curve"/></dataset>
<model id="7" type="sparse" dimensions="3" subtype="region" sampleRate="48000" dataset="8"/>
<dataset id="8" dimensions="3"><point frame="0" duration="1" label="deleted"/></dataset>
<layer id="9" type="regions" name="Regions" presentationName="laughter" model="1"/>
<layer id="12" type="regions" name="Regions &lt;2&gt;" model="7"/>
</data><display>
<view type="pane"><layer id="9" type="regions" name="Regions" model="1"/></view>
<view type="pane"><layer id="9" type="regions" name="Regions" model="1"/>
<layer id="10" type="timeinstants" name="Time Instants" model="3"/><layer id="11" type="timevalues" model="5"/></view>
</display></sv>"""


@pytest.fixture
def read_events(tmp_path):
    def read_events(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(tmp_path / name)

    return read_events


@pytest.mark.parametrize("encode", [bz2.compress, bytes])
def test_a_session_gives_the_regions_and_instants_that_are_displayed(read_events, encode):
    assert read_events("show.sv", encode(SESSION.encode())) == [
        Event(1, 1, ""),
        Event(2, 3, "cheer <é>"),
        Event(5, 5.5, "laughter"),
        Event(10, 10.5, "laughter"),
    ]


@pytest.mark.parametrize(
    "doctype",
    [
        '<!DOCTYPE sv [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>',
        '<!DOCTYPE sv [<!ENTITY b SYSTEM "other.txt">]>',
        '<!DOCTYPE sv SYSTEM "other.txt">',
    ],
)
def test_entities_are_refused(read_events, doctype):
    with pytest.raises(LabelError, match="declares entities"):
        read_events("a.svl", SESSION.replace("<!DOCTYPE sonic-visualiser>", doctype).replace("deleted", "&b;"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sv", lambda: bz2.compress(SESSION.encode())[:-20], "truncated or invalid Sonic Visualiser file"),
        ("a.svl", lambda: SESSION[:-20], "truncated or invalid Sonic Visualiser file"),
        ("a.svl", lambda: "<sv/>", "no layer of regions or instants"),
        ("a.svl", lambda: SESSION.replace('"16000" dataset', '"0" dataset'), r"svl:12: .* a rate"),
        ("a.svl", lambda: SESSION.replace("96000", "nan"), "past the limit"),
        ("a.svl", lambda: "<a>" * 100, "32 deep"),
        ("a.svl", lambda: '<a b="' + "x" * (9 << 20), "a tag is over the limit"),
        ("a.sv", lambda: bz2.compress(b"<sv>") + bz2.compress(b" " * (8 << 20)) * 4000, "limit of 256 MB"),
        ("a.txt", lambda: b"1\t2\tx\n" * (6 << 20), "limit of 32 MB"),
        ("a.txt", lambda: "\n" * 2_000_000, "1,000,000 lines"),
        ("a.txt", lambda: "1\t2\tx\n" * 500_001, "500,000 labels"),
        ("a.txt", lambda: "1\t2\t" + "x" * 5000, ":1: the line is over the limit"),
        ("a.json", lambda: '{"title": "a video"}', "not the JSON of `fxplugins detect`"),
        ("a.json", lambda: '{"x":' + "[" * 1_000_000, "not the JSON"),
        ("a.json", lambda: "[" + "{}," * 1_000_001, "1,000,000 objects"),
        ("a.json", lambda: '{"format": 2, "events": []}', "newer fxplugins"),
        ("a.json", lambda: '[{"events": []}, {"events": []}]', "several recordings"),
        ("a.json", lambda: json.dumps({"events": [{"start": 2, "end": 1, "label": "x"}]}), "event 1: the end"),
        ("a.csv", lambda: "start,end,label,confidence\n1,2,x,1e999", ":2: confidence must be a finite number"),
        ("a.jsonl", lambda: '{"start": 1, "end": 2, "label": "x", "confidence": "nan"}', "finite number, got nan"),
        ("a.wav", lambda: "RIFF", r"not a label file; those end in .*\.svl"),
    ],
)
def test_damaged_and_oversized_files_are_refused(read_events, name, content, message):
    with pytest.raises(LabelError, match=message):
        read_events(name, content())


def test_xml_counts_are_limited(read_events, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sonic_visualiser, "MAX_ELEMENTS", 10)
        with pytest.raises(LabelError, match="10 elements"):
            read_events("a.svl", SESSION)
    monkeypatch.setattr(limits, "MAX_EVENTS", 4)
    with pytest.raises(LabelError, match="4 labels"):
        read_events("a.svl", SESSION)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(LabelError, match=r"gone\.txt: No such file"):
        read_labels(tmp_path / "gone.txt")


def test_a_plugin_may_share_a_suffix_and_its_exceptions_are_reported(home, read_events):
    (home / "plugins/mine.py").write_text("""
import fxplugins

def read_events(path):
    if not path.read_text().startswith("mine"):
        raise fxplugins.LabelError("not mine")
    return [fxplugins.Event(0, 1 / int(path.read_text()[4:]), "mine")]

@fxplugins.hookimpl
def register_label_readers(register):
    register(fxplugins.LabelReader("mine", (".txt",), read_events))
""")
    assert read_events("a.txt", "mine2") == [Event(0, 0.5, "mine")]
    assert read_events("a.txt", "1\t2\tx") == [Event(1, 2, "x")]
    with pytest.raises(LabelError, match="the reader mine failed: ZeroDivisionError"):
        read_events("a.txt", "mine0")


def test_labels_are_composed_to_nfc(read_events):
    assert {event.label for event in read_events("a.txt", "1\t2\tcaf\u00e9\n3\t4\tcafe\u0301\n")} == {"caf\u00e9"}


def test_keep_order_returns_rows_in_file_order(tmp_path):
    (path := tmp_path / "a.txt").write_text("5\t6\tx\n1\t2\tx\n")
    assert [event.start for event in read_labels(path, keep_order=True)] == [5, 1]


def test_infinite_values_are_dropped(read_events):
    (event,) = read_events("a.csv", "start,end,label,confidence,score,rank\n1,2,x,1,1e999,3\n")
    assert event.values == {"rank": 3}
