"""Seeded mutation of valid files, for tests of their parsers."""

import random
import re

from fxplugins import FxError

_FIELD = re.compile(rb'-?\d+(?:\.\d+)?|"[^"\n]*"|[A-Za-z_]+')
_NUMBERS = [b"0", b"-1", b"7", b"99", b"0.5", b"1e308", b"1e999", b"1e-320", b"9" * 400, b"NaN", b"Infinity"]
_JSON_VALUES = [b'""', b'" "', b'"nan"', b'"-inf"', b'"\\ud800"', b'"\\u0000"', b"null", b"true", b"[]", b"{}"]
_SYNTAX = [*(bytes([code]) for code in b'\t\n\r,;" .:-/\\#?<>&[]{}\0\xff'), b"", b"-->", b"\n\n"]
_NON_ASCII = [text.encode() for text in "\u00b2\u0663\u2028\ufeff\u3002"]
_TOKENS = [*_NUMBERS, *_JSON_VALUES, *_SYNTAX, *_NON_ASCII]


def mutate_content(content, rng):
    """Return `content` after one to three edits of a field, a byte range or a line, or a truncation."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        operation = rng.choices(["field", "bytes", "line", "truncate"], [10, 4, 3, 1])[0]
        if operation == "line":
            lines = content.split(b"\n")
            lines[rng.randrange(len(lines))] = rng.choice([b"", rng.choice(lines)])
            content = b"\n".join(lines)
        elif operation == "field" and (fields := list(_FIELD.finditer(content))):
            start, stop = rng.choice(fields).span()
            token = rng.choice(rng.choice([_NUMBERS, _TOKENS, [rng.choice(fields)[0]]]))
            content = content[:start] + token + content[stop:]
        else:
            start = rng.randint(0, len(content))
            tail = b"" if operation == "truncate" else rng.choice(_TOKENS) + content[start + rng.randrange(8) :]
            content = content[:start] + tail
    return content


def fuzz_parser(check_file, path, text, mutation_count):
    """Call `check_file(path)` on `text`, which must pass, and on mutations of it, which may raise FxError.

    The error must name the file. After a failure, `path` holds the input that caused it.
    """
    path.write_bytes(text.encode())
    check_file(path)
    rng = random.Random(path.name)
    accepted_count = 0
    for _ in range(mutation_count):
        path.write_bytes(mutate_content(text.encode(), rng))
        try:
            check_file(path)
            accepted_count += 1
        except FxError as error:
            message = str(error)
            assert message.startswith(str(path)), message
            # `read_label_file` reports a reader's unexpected exception in this form.
            assert not re.search(r": the reader \S+ failed: ", message), message
    assert accepted_count > 0
