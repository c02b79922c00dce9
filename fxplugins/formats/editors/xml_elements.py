"""Building and parsing the XML of editors."""

from pathlib import Path
from xml.etree import ElementTree as ET

from fxplugins.formats.limits import MAX_TABLE_BYTES, read_text
from fxregistry.errors import LabelError


def add_element(parent: ET.Element, tag: str, **attributes: object) -> ET.Element:
    return ET.SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def add_fields(parent: ET.Element, fields: dict[str, object]) -> ET.Element:
    """Add a child for each field, with nested dictionaries as nested elements, and return `parent`."""
    for tag, value in fields.items():
        child = ET.SubElement(parent, tag)
        if isinstance(value, dict):
            add_fields(child, value)
        else:
            child.text = str(value).upper() if isinstance(value, bool) else str(value)
    return parent


def render_document(root: ET.Element) -> str:
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE {root.tag}>\n{ET.tostring(root, "unicode")}\n'


def read_document(path: Path, root_tag: str) -> ET.Element:
    try:
        root = ET.fromstring(read_text(path, MAX_TABLE_BYTES))
    except ET.ParseError as error:
        raise LabelError(f"{path}: invalid XML: {error}") from error
    if root.tag != root_tag:
        raise LabelError(f"{path}: the root element must be {root_tag}, got {root.tag}")
    return root
