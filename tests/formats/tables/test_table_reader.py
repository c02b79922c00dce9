"""Tables as programs and people save them."""

import pytest

from fxplugins import Event, LabelError
from fxplugins.formats.reading import read_label_file, read_labels
from helpers.labels import to_tuples, write_files, write_silence

EXPECTED = [(2.0, 4.25, "laughter"), (8.5, 9.5, "loud applause"), (1214.125, 1217.0, "cheer")]
AUDACITY = "2.000000\t4.250000\tlaughter\n8.500000\t9.500000\tloud applause\n1214.125000\t1217.000000\tcheer\n"
VISUALISER = (
    "2.000000000,0,2.250000000,laughter\n8.500000000,1,1.000000000,loud applause\n1214.125000000,2,2.875000000,cheer"
)
ANNOTATOR = (
    '2.000000000,2.250000000,0.9,"laughter"\n8.500000000,1.000000000,1,"loud applause"\n'
    '1214.125000000,2.875000000,0.5,"cheer"\n'
)
OWN_CSV = (
    "start,end,label,confidence\n2.000,4.250,laughter,0.9\n8.500,9.500,loud applause,1\n1214.125,1217.000,cheer,1\n"
)


def convert_to_european(text):
    return text.replace(",", ";").replace(".", ",")


VARIATIONS = {
    "unchanged": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n  \n"),
    "title": lambda text: "Labels for the show of 3 May\n\n" + text,
    "comments": lambda text: "# take 2\n" + text.replace("\n", "\n# checked\n"),
    "semicolons and decimal commas": convert_to_european,
    "Excel's separator line": lambda text: "sep=;\n" + convert_to_european(text),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after separators": lambda text: text.replace(",", ", ").replace("\t", "\t "),
    "empty columns": lambda text: "".join(
        line + ("\t\t" if "\t" in text else ",,") + "\n" for line in text.split("\n")
    ),
}


@pytest.mark.parametrize("variation", VARIATIONS)
@pytest.mark.parametrize(
    "text", [AUDACITY, VISUALISER, ANNOTATOR, OWN_CSV], ids=["audacity", "sv", "annotator", "ours"]
)
def test_every_layout_is_read_in_every_variation(read_content, text, variation):
    assert read_content(VARIATIONS[variation](text)) == EXPECTED


FORMS = {
    "spaces for tabs": AUDACITY.replace("\t", "  "),
    "spaces and decimal commas": AUDACITY.replace("\t", " ").replace(".", ","),
    "one row typed with spaces": AUDACITY.replace("\t", " ", 2),
    "frequency rows": AUDACITY.replace("\n", "\n\\\t100.000000\t-1.000000\n"),
    "out of order": "".join(reversed(AUDACITY.splitlines(keepends=True))),
    "clock times": "0:02\t0:04.25\tlaughter\n0:08.5\t0:09.5\tloud applause\n20:14.125\t00:20:17,000\tcheer",
    "units": "2s 4.25s laughter\n8.5s 9.5s loud applause\n1214.125s 1217s cheer",
    "thousands": '2,4.25,laughter\n8.5,9.5,loud applause\n"1,214.125","1,217.00",cheer',
    "quoted decimal commas": '2,"4,25",laughter\n"8,5","9,5",loud applause\n"1214,125",1217,cheer',
    "SV's header": "TIME,VALUE,DURATION,LABEL\n" + VISUALISER,
    "SV through a spreadsheet": "2,0,2.25,laughter\n8.5,1,1,loud applause\n1214.125,2,2.875,cheer",
    "Annotator through a spreadsheet": "2,2.25,0.9,laughter\n8.5,1,1,loud applause\n1214.125,2.875,0.5,cheer",
    "Annotator's file column": '"my show, 1.wav",' + ANNOTATOR.replace("\n", "\n,", 2),
    "Annotator with no value": ANNOTATOR.replace(",0.9,", ",").replace(",1,", ",").replace(",0.5,", ","),
    "Annotator with two values": ANNOTATOR.replace(',"', ',7,"'),
    "Annotator's end times": "".join(f'{a:.9f},{b:.9f},0.5,"{label}"\n' for a, b, label in EXPECTED),
    "other column order": "Label;End (s);Start (s)\n" + "".join(f"{c};{b};{a}\n" for a, b, c in EXPECTED),
    "milliseconds": "onsetMs,offsetMs,label\n"
    + "".join(f"{a * 1000:.0f},{b * 1000:.0f},{c}\n" for a, b, c in EXPECTED),
    "mixed units": "Start [min],Length in ms,class\n"
    + "".join(f"{a / 60},{(b - a) * 1000},{c}\n" for a, b, c in EXPECTED),
    "samples with a rate": "start_sample,end_sample,sr,label\n"
    + "".join(f"{a * 8000:.0f},{b * 8000:.0f},8000,{c}\n" for a, b, c in EXPECTED),
    "header as a comment": "# start,duration,label\n" + "".join(f"{a},{b - a},{c}\n" for a, b, c in EXPECTED),
    "data frame index": ",start,end,label\n" + "".join(f"{i},{a},{b},{c}\n" for i, (a, b, c) in enumerate(EXPECTED)),
    "BirdNET": "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
    + "".join(f"{a},{b},Homo sapiens,{c},0.9,/data/a.wav\n" for a, b, c in EXPECTED),
    "Raven, two views": "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tCall\n"
    + "".join(
        f"{i}\t{view} 1\t1\t{a}\t{b}\t200\t{c}\n"
        for i, (a, b, c) in enumerate(EXPECTED, 1)
        for view in ("Waveform", "Spectrogram")
    ),
    "DCASE 2017": "".join(f"audio/a.wav\tstreet\t{a}\t{b}\t{c}\tmixture\ta\n" for a, b, c in EXPECTED),
    "a total row": "label,start,end\n" + "".join(f"{c},{a},{b}\n" for a, b, c in EXPECTED) + "Total,1224.625,1230.75",
    "grouped milliseconds": "start_ms\tend_ms\tlabel\n"
    + "".join(f"{a * 1000:_.0f}\t{b * 1000:_.0f}\t{c}\n".replace("_", " ") for a, b, c in EXPECTED),
    "a file name as title": "show.wav\n" + AUDACITY,
    "no header": OWN_CSV.partition("\n")[2],
    "two files joined": "\ufeff" + OWN_CSV.replace("8.500", "\ufeffstart,end,label,confidence\n8.500"),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_layouts_give_the_same_events(read_content, form):
    assert read_content(FORMS[form]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.500000\t1.500000\thit\n", [(1.5, 1.5, "hit")]),
        ("1.500000\t2.000000\t\n3.000000\t4.000000\tx\n", [(1.5, 2, ""), (3, 4, "x")]),
        ("1.500000\t2.000000\t7\n3.000000\t4.000000\t8\n", [(1.5, 2, "7"), (3, 4, "8")]),
        ("1.500000\t2.000000\t7\n3.000000\t4.000000\tx\n", [(1.5, 2, "7"), (3, 4, "x")]),
        ("-0.010000\t2.000000\tx\n", [(0, 2, "x")]),
        ('1.500000\t2.000000\t"x"\n', [(1.5, 2, '"x"')]),
        ("1.5\t2\ta\tb\n", [(1.5, 2, "a\tb")]),
        ("1.5\t2\t1, 2, 3; go\n", [(1.5, 2, "1, 2, 3; go")]),
        ('1.5\t2\t"a, ""b"""\n', [(1.5, 2, 'a, "b"')]),
        ("2.000000000,hit\n3.000000000,hit", [(2, 2, "hit"), (3, 3, "hit")]),
        ('2.000000000,0.93,"hit"\n', [(2, 2, "hit")]),
        ("2.000000000,0,1.000000000,7\n", [(2, 3, "7")]),
        ('2.000000000,1.000000000,0.9,"7"\n', [(2, 3, "7")]),
        ('2.000000000,3.000000000,0.9,"x"\n', [(2, 5, "x")]),
        ('2.000000000,1.000000000,0.9,"say "yes", twice"\n', [(2, 3, 'say "yes", twice')]),
        ("start,end,label\n1,2,'=1+1\n3,4,'tis\n", [(1, 2, "=1+1"), (3, 4, "'tis")]),
        ("", []),
        ("start,end,label,confidence\n", []),
    ],
)
def test_points_and_unusual_labels_are_read(read_content, text, expected):
    assert read_content(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2,1,0.5,laughter\n8,1,0.75,laughter\n", r"csv:1: the columns are ambiguous.*start,value,duration,label"),
        ("2,5,4,25,laughter\n8,5,9,5,applause\n", "ambiguous"),
        ('1.000000000,2.000000000,"x"\n5.000000000,6.000000000,"y"', "`start,duration,label` or `start,end,label`"),
        ("1.5\t2.5\tx\n1,214\t1300.5\tx\n", ":2: 1,214 is ambiguous"),
        ("1\t2\tx\n5\t4\tx\n6\t7\tx\n", ":2: the end, 4, comes before the start, 5"),
        ("1\t2\tx\n5\t4\tx\n7\t6\tx\n", ":2: the end, 4, comes before"),
        ("1.O\t2\tx\n3\t4\tx\n", r":1: expected a time in seconds in column 1, not '1\.O'"),
        ("1\t2\tx\n3\tnan\tx\n", ":2: expected a time in seconds in column 2"),
        ("1\t2\tx\nsome notes\n", ":2: expected times"),
        ("Dear diary\n", ":1: expected a start and an end"),
        ("start,end,kind of sound\n1,2,x\n", "no column is named `label`"),
        ("FRAME,VALUE,DURATION,LABEL\n32000,0,32000,x\n", "export them in seconds"),
        ("32000,0,32000,x\n128000,1,24000,y\n", "export them in seconds"),
        ("32000,x\n128000,y\n", "export them in seconds"),
        ("0.000000000,0.5,\n0.100000000,0.54,\n", "a curve"),
        ("file,start,end,label\na.wav,1,2,x\nb.wav,1,2,x\n", "several recordings"),
        ("1\t1e99\tx\n", "limit of 1000 hours"),
        ("1\t2\tcafé\n".encode("cp1252"), ":1: this is not UTF-8"),
        ("t0,len,tag\n1,4,x\n2,6,y\n", "unknown columns or units: 't0', 'len', 'tag'"),
        ("t0 len tag\n1 4 x\n", "'t0', 'len', 'tag'"),
        ("# t0,len,tag\n1,4,x\n", "'len', 'tag'"),
        ("Anfang (s);Dauer (s);Art\n1;4;x\n", r"'Anfang \(s\)'"),
        ("start,len,label\n1,4,x\n", "'len'; no column is named `end` or `duration`"),
        ("start (beats),end (beats),label\n1,4,x\n", r"'start \(beats\)'"),
        ("start_frame,end_frame,label\n25,50,x\n", "'start_frame', 'end_frame'"),
        ("start_ms,end,label\n1,4,x\n", "only one of 'start_ms' and 'end' states a unit"),
        ("start,end,label,unit\n1,4,x,ms\n", "the unit 'ms' is not understood"),
        ("start,start,end,label\n1,2,4,x\n", "two columns are named 'start'"),
        ('start_ms,end_ms,label\n"12,500","14,000",x\n', "12,500 is ambiguous"),
        ("start_ms;end_ms;label\n12.500;14.000;x\n", "12.500 is ambiguous"),
        ('file,start,end,label\na.wav,1,2,"x\ny"\n', ":3: expected times"),
        ("start_sample,end_sample,label\n1,4,x\n", "need a sample rate"),
        ('12.500000000,16.500000000,0.9,"x"\n', "ambiguous"),
        ("Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\n1\t1\t2\ta.wav\n2\t70\t71\tb.wav", "File Offset"),
        ("1\t2\tx\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_unreadable_table_reports_its_cause(read_content, text, message):
    with pytest.raises(LabelError, match=message):
        read_content(text)


def test_our_csv_keeps_confidence_and_values(tmp_path, registry):
    path = tmp_path / "A.CSV"
    path.write_text("start,end,label,confidence,strokes\n1,2,rally,0.5,7\n")
    (event,) = read_labels(path, registry)
    assert (event, event.values) == (Event(1, 2, "rally", 0.5), {"strokes": 7})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.lab", "12.500000000\t16.500000000\tlaughter\n15.000000000\t20.000000000\tapplause\n"),
        ("a.csv", '12.500000000,16.500000000,"laughter"\n15.000000000,20.000000000,"applause"\n'),
        ("a.csv", '"a.wav",12.500000000,16.500000000,0.9,"laughter"\n,15.000000000,20.000000000,1,"applause"\n'),
        ("a.ann", "12.5\t16.5\tlaughter\n15\t20\tapplause\n"),
    ],
)
def test_end_times_are_not_read_as_durations(read_content, name, text):
    assert read_content(text, name) == [(12.5, 16.5, "laughter"), (15, 20, "applause")]


@pytest.mark.parametrize(
    "text", ["Start (samples),End (samples),label\n100000,112000,x\n", "FRAME,VALUE,DURATION,LABEL\n100000,0,12000,x\n"]
)
def test_samples_use_the_sample_rate_of_the_recording(read_content, tmp_path, text):
    write_silence(tmp_path / "labels.wav", 20, 8000)
    assert read_content(text) == [(12.5, 14, "x")]


@pytest.mark.parametrize(
    "text", ["12500\t14000\tx\n", "start,end,label\n0,900,x\n", "file,start,end,label\nb.wav,50,60,x"]
)
def test_integer_times_without_a_unit_must_fit_the_recording(read_content, tmp_path, text):
    write_silence(tmp_path / ("b.wav" if "b.wav" in text else "labels.wav"), 20)
    with pytest.raises(LabelError, match=r"do not seem to be seconds.*\.wav \(20\.0 s\)"):
        read_content(text)
    assert read_content("12\t21\tx\n") == [(12, 21, "x")]


@pytest.mark.parametrize(
    "text",
    [
        "filename\tonset\toffset\tevent_label\nc.wav\t\t\t\na.wav\t1\t2\tx\nb.wav\t1.5\t3\tx\n",
        "c.wav\na.wav\t1\t2\tx\nb.wav\t1.5\t3\tx\n",
        "take;start;end;class\na.wav;1;2;x\nc.wav\nb.wav;1,5;3;x\n",
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n"
        "1\t1\t2\ta.wav\t1\tx\n2\t61.5\t63\tb.wav\t1.5\tx\n\t\t\tc.wav\n",
    ],
    ids=["DCASE", "DCASE without a header", "unknown name of the file column", "Raven file sequence"],
)
def test_each_row_belongs_to_its_recording(tmp_path, registry, text):
    path = write_files(tmp_path, {"all.tsv": text}) / "all.tsv"
    actual = {name: to_tuples(events) for name, events in read_label_file(path, registry).items()}
    assert actual == {"a.wav": [(1, 2, "x")], "b.wav": [(1.5, 3, "x")], "c.wav": []}
    assert read_labels(path, registry, recording="audio/b.flac") == [Event(1.5, 3, "x")]
    with pytest.raises(LabelError, match=r"d\.wav is not among them"):
        read_labels(path, registry, recording="d.wav")
