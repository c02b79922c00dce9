import numpy as np
import pytest
import soundfile

from fxplugins import FrontEnd, Grid, LabelError, Registry, UsageError
from fxplugins.formats import review
from fxplugins.formats.review import LabelIntervals
from fxplugins.media.selection import DEFAULT_SELECTION
from fxplugins.training.dataset import load_files, load_reviewed_intervals
from fxplugins.training.segments import split_recordings
from helpers.inputs import write_labels
from helpers.training import SAMPLE_RATE, SOUND_INTERVALS, write_clips

HOP = 1600
LEVEL = FrontEnd("level", 1, Grid(SAMPLE_RATE, HOP), lambda samples: samples.reshape(-1, HOP).std(1, keepdims=True))


def load_training_set(*examples, background=(), label="whistle"):
    return load_files(label, examples, background, LEVEL, DEFAULT_SELECTION, Registry())


def list_positive_intervals(training_set):
    return [[(each.start, each.end) for each in recording.positive_intervals] for recording in training_set.recordings]


def test_too_few_examples_are_refused(tmp_path):
    write_clips(tmp_path, 2)
    soundfile.write(tmp_path / "constant.wav", np.full(SAMPLE_RATE, 0.25), SAMPLE_RATE)
    with pytest.raises(UsageError, match=r"found 2 examples.*add more.*constant.wav is silent"):
        load_training_set(tmp_path)


@pytest.mark.parametrize(
    ("labels", "message"),
    [("1\t2\twistle\n", "label files contain: 'wistle'"), ("1\t2.5\twhistle\n40\t41\twhistle\n", "past the end")],
)
def test_labels_that_do_not_fit_are_named(labels, message, wav, tmp_path):
    wav.copy(tmp_path / "a.wav").with_suffix(".txt").write_text(labels)
    with pytest.raises(UsageError, match=message):
        load_training_set(tmp_path)


def test_long_recording_without_labels_is_not_a_clip(tmp_path):
    soundfile.write(tmp_path / "show.wav", np.zeros(200 * 8000), 8000)
    with pytest.raises(UsageError, match="no label file"):
        load_training_set(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Labels.txt", "0.5\t1.5\twhistle\n"),
        ("0.TextGrid", "not a TextGrid"),
        ("labels.xlsx", "PK"),
        ("labels.csv", "file,start,end,label\nother.wav,0.5,1.5,whistle\n"),
    ],
)
def test_label_file_that_cannot_be_read_or_paired_stops_training(name, text, tmp_path):
    (write_clips(tmp_path, 3) / name).write_text(text)
    with pytest.raises(LabelError, match=name):
        load_training_set(tmp_path)


def test_readme_among_clips_is_not_a_label_file(tmp_path):
    (write_clips(tmp_path, 3) / "README.txt").write_text("Recorded in a hall.\n")
    training_set = load_training_set(tmp_path)
    assert (len(training_set.clips), training_set.notes) == (3, [])


@pytest.mark.parametrize("table_path", ["audio/labels.csv", "metadata/labels.csv"])
def test_each_row_of_a_table_belongs_to_its_recording(table_path, wav, tmp_path):
    for directory in ("audio", "metadata"):
        (tmp_path / directory).mkdir()
    for name in ("a.wav", "b.wav"):
        wav.copy(tmp_path / "audio" / name)
    rows = ["file,start,end,label", "a.wav,1,2.5,whistle", "b.wav,5,6,whistle", "b.wav,8,9,whistle", "a.wav,7,8,dog"]
    (tmp_path / table_path).write_text("\n".join(rows))
    for examples in ([tmp_path], [tmp_path / "audio", tmp_path / table_path]):
        assert list_positive_intervals(load_training_set(*examples)) == [[(1, 2.5)], [(5, 6), (8, 9)]]


def test_pauses_within_a_labelled_interval_are_ignored(samples, tmp_path):
    audio = samples.copy()
    audio[int(7 * SAMPLE_RATE) : int(9 * SAMPLE_RATE)] *= 1e-3
    soundfile.write(path := tmp_path / "show.wav", audio, SAMPLE_RATE)
    write_labels(path, [(6, 10), (19, 21), (22, 24)], "whistle")
    segment = split_recordings(load_training_set(path), SAMPLE_RATE)[0]
    frames = [30, 65, 80, 95]
    assert segment.is_positive[frames].tolist() == [False, True, False, True]
    assert segment.is_negative[frames].tolist() == [True, False, False, False]


def test_only_reviewed_time_is_labelled_and_only_its_context_is_decoded(samples, tmp_path):
    soundfile.write(path := tmp_path / "show.wav", np.tile(samples, 4), SAMPLE_RATE)
    intervals = LabelIntervals(SOUND_INTERVALS, negative=[(60, 60.4), (90, 110)], ignored=[])
    training_set = load_reviewed_intervals("whistle", {path: intervals}, LEVEL, DEFAULT_SELECTION)
    masks = [recording.compute_masks() for recording in training_set.recordings]
    positive_seconds, negative_seconds = (np.concatenate(each).sum() / 10 for each in zip(*masks, strict=True))
    assert positive_seconds == pytest.approx(4.5, abs=0.4)
    assert negative_seconds == pytest.approx(20.4, abs=0.3)
    assert sum(len(recording.features) for recording in training_set.recordings) / 10 < 55
    [first, second] = training_set.recordings[1].load_samples([(-12 * SAMPLE_RATE, 0), (100, 200)])
    np.testing.assert_allclose(first, np.pad(samples[: 11 * SAMPLE_RATE], (SAMPLE_RATE, 0)), atol=1e-4)
    np.testing.assert_allclose(second, samples[11 * SAMPLE_RATE :][100:200], atol=1e-4)
    [rejected] = training_set.hard_negatives
    np.testing.assert_allclose(rejected.samples, samples[: int(0.4 * SAMPLE_RATE)], atol=1e-4)
    np.testing.assert_allclose(training_set.excerpts[1].samples, samples[14 * SAMPLE_RATE :][:24000], atol=1e-4)


def test_review_file_is_read_for_a_recording(wav, tmp_path):
    path = wav.copy(tmp_path / "show.wav")
    verdicts = [*((*each, "accepted") for each in SOUND_INTERVALS), (20, 21, "rejected")]
    changes = {
        str(index): review.ReviewedEvent(start, end, "whistle", verdict)
        for index, (start, end, verdict) in enumerate(verdicts)
    }
    header = review.Header(review.FORMAT_NAME, review.FORMAT_VERSION, path.name, 30.0)
    review.get_review_path(path).write_bytes(review.encode_header(header) + review.encode_action(changes))
    training_set = load_training_set(tmp_path)
    assert [len(example.samples) for example in training_set.examples] == [1.5 * SAMPLE_RATE] * 3
    assert [example.name for example in training_set.hard_negatives] == ["show.wav at 0:20.0"]
