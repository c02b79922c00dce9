import pytest

from fxplugins import LabelError
from fxplugins.formats.sidecars import pair_labels
from helpers.labels import to_tuples, write_files

ROW = "1.5\t2\tx\n"


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def pair_directory(tmp_path, registry, warnings):
    """A function that writes files, and pairs the `.wav` files among them."""

    def pair_directory(contents):
        recordings = sorted(write_files(tmp_path, contents).rglob("*.wav"))
        return pair_labels(recordings, registry, warnings.append, label_paths=[tmp_path])

    return pair_directory


def get_starts(pairing):
    return {
        f"{path.parent.name}/{path.name}": labels and [event.start for event in labels.events]
        for path, labels in pairing.labels.items()
    }


@pytest.mark.parametrize(
    "ending",
    [
        ".txt",
        ".TXT",
        ".wav.csv",
        "_vamp_lib_plugin_events.csv",
        ".Table.1.selections.txt",
        ".BirdNET.results.csv",
        ".ann",
    ],
)
def test_sidecar_is_found_by_its_stem(pair_directory, ending):
    others = dict.fromkeys(["show 1.wav", "show 10.txt", "show 1.info.json", "show 1.mp4.txt"], "")
    (labels,) = pair_directory(others).labels.values()
    assert labels is None
    (labels,) = pair_directory({f"show 1{ending}": ROW}).labels.values()
    assert (labels.path.name, to_tuples(labels.events)) == (f"show 1{ending}", [(1.5, 2, "x")])


def test_file_names_match_in_either_unicode_form(pair_directory):
    assert get_starts(pair_directory({"d/cafe\u0301.wav": "", "d/caf\u00e9.txt": ROW})) == {"d/cafe\u0301.wav": [1.5]}


def test_label_files_of_one_recording_must_agree(pair_directory):
    assert get_starts(pair_directory({"d/a.wav": "", "d/a.csv": "start,end,label\n1.5,2,x", "d/a.txt": ROW}))["d/a.wav"]
    with pytest.raises(LabelError, match=r"a\.csv and .*a\.txt label one recording differently"):
        pair_directory({"d/a.txt": "1\t3\tx\n"})


def test_table_rows_go_to_the_recording_with_the_closest_path(pair_directory, warnings):
    table = "file,start,end,label\nC:\\old\\s1\\a.wav,1,2,x\ns2/a.wav,3,4,x\nb,5,6,x\nc.wav\n"
    recordings = dict.fromkeys(["s1/a.wav", "s2/a.wav", "s2/b.wav", "s2/c.wav", "s2/unlisted.wav", "clips/d.wav"], "")
    pairing = pair_directory({"metadata/all.csv": table, **recordings})
    assert get_starts(pairing) == {
        "s1/a.wav": [1],
        "s2/a.wav": [3],
        "s2/b.wav": [5],
        "s2/c.wav": [],
        "clips/d.wav": None,
    }
    assert ["unlisted.wav has no row" in warning for warning in warnings] == [True]


def test_name_that_fits_two_recordings_is_refused(pair_directory):
    with pytest.raises(LabelError, match=r"a\.wav could be .*s1.* or .*s2"):
        pair_directory({"all.csv": "file,start,end,label\na.wav,1,2,x\n", "s1/a.wav": "", "s2/a.wav": ""})


@pytest.mark.parametrize(
    ("name", "content"),
    [("Labels.txt", ROW), ("notes.csv", "t0,len,tag\n1,4,x\n"), ("room.xlsx", "PK"), ("other.TextGrid", "broken")],
)
def test_unused_label_file_is_reported(pair_directory, name, content):
    with pytest.raises(LabelError, match=name):
        pair_directory({"room.wav": "", name: content}).check_unpaired()


def test_label_file_in_a_legacy_encoding_is_reported(pair_directory, tmp_path):
    (tmp_path / "README.txt").write_text("Enregistr\u00e9 en 2026.\n", "latin-1")
    (tmp_path / "Labels.txt").write_text("1.5\t2\t\u00e9clat\n", "latin-1")
    assert list(pair_directory({"room.wav": ""}).unpaired) == [tmp_path / "Labels.txt"]


def test_sidecar_of_an_absent_recording_with_the_same_stem_is_reported(pair_directory):
    with pytest.raises(LabelError, match=r"show\.mp4\.txt labels none"):
        pair_directory({"show.wav": "", "show.mp4.txt": ROW}).check_unpaired()
    assert pair_directory({"show.mp4": ""}).unpaired == {}


def test_documents_beside_clips_are_not_label_files(pair_directory):
    documents = {
        "README.txt": "Recorded in 2026.\n",
        "index.csv": "filename,fold,target\na.wav,5,2\nb.wav,1,7\n",
        "info.json": "{}",
        "a.srt": "1\n00:00:01,000 --> 00:00:02,000\nGood evening.\n",
    }
    pairing = pair_directory({"a.wav": "", **documents})
    assert (pairing.unpaired, list(pairing.labels.values())) == ({}, [None])
