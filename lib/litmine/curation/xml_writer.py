"""Helpers for the XML exports, which write one element at a time."""

import re
from xml.etree import ElementTree as ET

XML_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
_INVALID_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def add_element(parent: ET.Element, tag: str, text: object = None, **attributes: str) -> ET.Element:
    element = ET.SubElement(parent, tag, attributes)
    element.text = None if text is None else str(text)
    return element


def serialize_element(element: ET.Element) -> bytes:
    """Return UTF-8 and a newline, with a space for each character that XML cannot hold."""
    return _INVALID_CHARACTERS.sub(" ", ET.tostring(element, "unicode")).encode() + b"\n"
