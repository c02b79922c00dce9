import pytest
from hypothesis import given
from hypothesis import strategies as st

from fxplugins.formats.review import (
    FORMAT_NAME,
    Detection,
    Header,
    LabelIntervals,
    Review,
    ReviewedEvent,
    ReviewedMoment,
    ReviewedRange,
    encode_action,
    encode_header,
    read_review,
)
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

HEADER = Header(FORMAT_NAME, 1, "show.mp4", 60, ("laughter", "applause"))
ACCEPTED = ReviewedEvent(5, 7, "laughter", "accepted", Detection(4, 7, "laughter"))
REJECTED = ReviewedEvent(10, 12, "laughter", "rejected", Detection(10, 12, "laughter"))
RELABELLED = ReviewedEvent(20, 22, "applause", "accepted", Detection(20, 22, "laughter"))


def create_review(*items):
    return Review(HEADER, {str(index): item for index, item in enumerate(items)})


def write_log(directory, *actions, tail=b""):
    path = directory / "show.mp4.review"
    path.write_bytes(encode_header(HEADER) + b"".join(map(encode_action, actions)) + tail)
    return path


def test_actions_are_replayed_in_order(tmp_path):
    path = write_log(tmp_path, {"a": REJECTED, "b": RELABELLED}, {"a": ACCEPTED}, {"b": None})
    assert read_review(path).items == {"a": ACCEPTED}


def test_every_truncation_of_the_last_action_keeps_the_earlier_ones(tmp_path):
    line = encode_action({"b": ReviewedEvent(1, 2, "rire é", "accepted"), "a": None})
    for length in range(len(line) - 1):
        path = write_log(tmp_path, {"a": ACCEPTED}, tail=line[:length])
        review = read_review(path)
        assert review.items == {"a": ACCEPTED}
        assert review.byte_count == path.stat().st_size - length


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (b"{broken\n", ":2: invalid review action"),
        (b'{"changes":{"a":{"type":"range","start":2,"end":1}}}', "end must be >= start"),
        (b'{"changes":{"a":{"type":"range","start":-1,"end":1}}}\n', ">= 0"),
    ],
)
def test_invalid_action_is_reported_with_its_line(tmp_path, tail, message):
    with pytest.raises(LabelError, match=message):
        read_review(write_log(tmp_path, tail=tail))


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "invalid review header"), (f'{{"format":"{FORMAT_NAME}","version":2}}', "requires a newer fxplugins")],
)
def test_invalid_header_is_reported(tmp_path, content, message):
    (tmp_path / "a.review").write_text(content)
    with pytest.raises(LabelError, match=message):
        read_review(tmp_path / "a.review")


def test_rejected_trimmed_and_relabelled_time_is_negative_and_the_rest_is_ignored():
    review = create_review(ACCEPTED, REJECTED, RELABELLED)
    assert review.get_intervals("Laughter") == LabelIntervals(
        positive=[(5, 7)], negative=[(4, 5), (10, 12), (20, 22)], ignored=[(0, 4), (7, 10), (12, 20), (22, 60)]
    )
    assert review.get_intervals("applause") == LabelIntervals([(20, 22)], [], [(0, 20), (22, 60)])


def test_range_is_background_for_every_label_except_under_accepted_and_unsure_events():
    review = create_review(ReviewedRange(0, 30), ACCEPTED, ReviewedEvent(10, 12, "laughter", "unsure"))
    assert review.get_intervals("laughter") == LabelIntervals(
        [(5, 7)], [(0, 5), (7, 10), (12, 30)], [(10, 12), (30, 60)]
    )
    assert review.get_intervals("dog").negative == [(0, 30)]


def test_label_events_mark_unreviewed_time():
    assert create_review(REJECTED).get_label_events() == [
        Event(0, 10, "?"),
        Event(10, 12, "applause?"),
        Event(12, 60, "?"),
    ]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 50),
            st.integers(1, 10),
            st.sampled_from(HEADER.labels),
            st.sampled_from(["accepted", "rejected", "unsure"]),
        )
    )
)
def test_label_events_agree_with_a_brute_force_partition(rows):
    review = create_review(*(ReviewedEvent(start, start + length, *rest) for start, length, *rest in rows))
    events = review.get_label_events()
    for second in range(60):
        verdicts = {row[3] for row in rows if row[0] <= second < row[0] + row[1] and row[2] == "laughter"}
        marked = {event.label for event in events if event.start <= second < event.end}
        assert ("laughter" in marked) == ("accepted" in verdicts)
        assert (not marked & {"laughter", "laughter?", "?"}) == (verdicts == {"rejected"})


def test_corrected_detections_keep_unreviewed_ones():
    detections = [Event(4, 7, "laughter"), Event(10.2, 12.1, "laughter"), Event(10, 12, "applause"), Event(70, 71, "a")]
    assert create_review(ACCEPTED, REJECTED).correct_detections(detections) == [
        Event(5, 7, "laughter"),
        *detections[2:],
    ]


def test_moments_are_the_kept_ones_by_position():
    first, second = ReviewedMoment(30, 35, "laughter", 0.5, "Title"), ReviewedMoment(1, 5, "laughter", 2)
    assert create_review(second, ReviewedMoment(8, 9, "cheer", 1, kept=False), first).moments == [first, second]
