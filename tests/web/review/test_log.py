from concurrent.futures import ThreadPoolExecutor

import pytest

from fxplugins.formats.review import FORMAT_NAME, Header, ReviewedRange, read_review
from fxplugins.web.review.log import Change, ConflictError, ReviewLog

FIRST = ReviewedRange(0, 1)
SECOND = ReviewedRange(2, 3)


def open_log(directory):
    return ReviewLog(directory / "show.wav.review", directory / "lock", lambda: Header(FORMAT_NAME, 1))


def test_conflicting_action_saves_none_of_its_changes(tmp_path):
    log = open_log(tmp_path)
    open_log(tmp_path).append_action({"a": Change(None, FIRST)})
    with pytest.raises(ConflictError):
        log.append_action({"b": Change(None, SECOND), "a": Change(None, SECOND)})
    assert read_review(log.path).items == {"a": FIRST}


def test_repeated_action_is_saved_once(tmp_path):
    log = open_log(tmp_path)
    _, revision = log.append_action({"a": Change(None, FIRST)})
    assert log.append_action({"a": Change(None, FIRST)}) == (revision, revision)


@pytest.mark.parametrize(("removed_byte_count", "expected_ids"), [(1, {"a", "b", "c"}), (9, {"a", "c"})])
def test_action_after_an_interrupted_write_is_readable(tmp_path, removed_byte_count, expected_ids):
    log = open_log(tmp_path)
    for item_id in "ab":
        log.append_action({item_id: Change(None, FIRST)})
    log.path.write_bytes(log.path.read_bytes()[:-removed_byte_count])
    log.append_action({"c": Change(None, SECOND)})
    assert read_review(log.path).items.keys() == expected_ids


def test_two_servers_keep_each_others_actions(tmp_path):
    logs = [open_log(tmp_path), open_log(tmp_path)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda index: logs[index % 2].append_action({str(index): Change(None, FIRST)}), range(40)))
    assert len(read_review(logs[0].path).items) == 40
