"""Sonic Visualiser's layers (`.svl`) and sessions (`.sv`, the same XML under bzip2). `fxvamp` writes them."""

import bz2
import re
from pathlib import Path
from xml.parsers import expat

from fxplugins.formats.limits import MAX_XML_BYTES, check_count, check_size, validate_event
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

MAX_ELEMENTS = 5_000_000
MAX_DEPTH = 32
MAX_TAG_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 20
# Sonic Visualiser's default names for points and layers.
_DEFAULT_NAME = re.compile(r"(New (Point|Region|Box)|Regions|Time Instants|Boxes)?( <\d+>)?")

type _Attributes = dict[str, str]


class _SessionParser:
    """A streaming parser that retains the points of regions and instants, and discards curves and audio."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._models: dict[str, _Attributes] = {}
        self._layer_names: dict[str, str] = {}
        self._points: list[tuple[_Attributes, str, str, str, int]] = []
        self._current_model: _Attributes | None = None
        self._depth = self._element_count = 0
        self._has_panes = False
        self._displayed_models: set[str] = set()
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start_element
        self.parser.EndElementHandler = self._end_element
        self.parser.StartDoctypeDeclHandler = self._check_doctype

    def build_events(self) -> list[Event]:
        if not self._models:
            raise LabelError(f"{self._path}: it holds no layer of regions or instants")
        # A saved session keeps the data of layers that the user has deleted from its panes.
        points = (
            point for point in self._points if not self._has_panes or point[0].get("id") in self._displayed_models
        )
        return [self._build_event(*point) for point in points]

    def _build_event(self, model: _Attributes, frame: str, duration: str, label: str, line: int) -> Event:
        location = f"{self._path}:{line}"
        try:
            rate = float(model.get("sampleRate", ""))
            start, end = float(frame) / rate, (float(frame) + float(duration)) / rate
        except (ValueError, ZeroDivisionError) as error:
            raise LabelError(f"{location}: a point needs a numeric frame and duration, and its model a rate") from error
        names = (label, self._layer_names.get(model.get("id", ""), ""))
        label = next((name for name in names if not _DEFAULT_NAME.fullmatch(name.strip())), "")
        return validate_event(Event(start, end, label), location)

    def _check_doctype(self, name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if system or has_declarations:
            raise LabelError(f"{self._path}: it declares entities or a DTD, which Sonic Visualiser never writes")

    def _start_element(self, tag: str, attributes: _Attributes) -> None:
        self._depth += 1
        self._element_count += 1
        if self._depth > MAX_DEPTH or self._element_count > MAX_ELEMENTS:
            raise LabelError(f"{self._path}: it is over the limit of {MAX_ELEMENTS:,} elements, {MAX_DEPTH} deep")
        get = attributes.get
        match tag:
            case "point" if self._current_model is not None:
                line = self.parser.CurrentLineNumber
                self._points.append(
                    (self._current_model, get("frame", ""), get("duration", "0"), get("label", ""), line)
                )
                check_count(self._points, self._path)
            case "model" if get("dimensions") == "1" or get("subtype") in {"region", "box", "timefrequencybox"}:
                self._models[get("dataset", "")] = attributes
                check_count(self._models, self._path)
            case "dataset":
                self._current_model = self._models.get(get("id", ""))
            case "view":
                self._has_panes = True
            case "layer":
                self._layer_names[get("model", "")] = (
                    get("presentationName") or self._layer_names.get(get("model", "")) or get("name", "")
                )
                check_count(self._layer_names, self._path)
                if self._has_panes:
                    self._displayed_models.add(get("model", ""))

    def _end_element(self, tag: str) -> None:
        self._depth -= 1


def read_session(path: Path) -> list[Event]:
    """Return every region and instant. One with no label takes its layer's name."""
    session, byte_count = _SessionParser(path), 0
    with path.open("rb") as file:
        stream = bz2.BZ2File(file) if file.peek(3).startswith(b"BZh") else file
        try:
            while block := stream.read(_BLOCK_BYTES):
                byte_count += len(block)
                check_size(byte_count, MAX_XML_BYTES, path)
                session.parser.Parse(block)
                # Expat buffers several blocks before it reparses an unfinished tag.
                if byte_count - session.parser.CurrentByteIndex > 4 * MAX_TAG_BYTES:
                    raise LabelError(f"{path}: a tag is over the limit of {MAX_TAG_BYTES >> 20} MB")
            session.parser.Parse(b"", True)
        except LabelError:
            raise
        except (expat.ExpatError, EOFError, OSError, LookupError, ValueError) as error:
            raise LabelError(f"{path}: truncated or invalid Sonic Visualiser file: {error}") from error
    return session.build_events()
