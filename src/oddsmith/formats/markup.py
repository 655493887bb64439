"""XML for the formats that use it: elements that know their place, with entities refused."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from oddsmith import limits
from oddsmith.arrays import Floats
from oddsmith.errors import ModelError, Place, Source
from oddsmith.formats.files import too_deep
from oddsmith.formats.scanner import decode_any, numbers

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_DECLARATION = re.compile(r"\A(?>\s*<!--.*?-->)*+\s*<\?xml\b[^>]*>", re.IGNORECASE | re.DOTALL)
_ENCODING = re.compile(rb"""[^>]*encoding\s*=\s*["']([\w-]+)""", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Element:
    """Tags and the names of attributes are in lower case, without their namespace."""

    tag: str
    attributes: dict[str, str]
    place: Place
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def find(self, tag: str) -> "Element | None":
        found = self.all(tag)
        if len(found) > 1:
            raise ModelError(f"this `{self.tag}` has a second `{tag}`", found[1].place)
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        if (found := self.find(tag)) is None:
            raise ModelError(f"this `{self.tag}` has no `{tag}`", self.place)
        return found

    def text_of(self, tag: str) -> str:
        return next((child.text for child in self.all(tag)), "")

    def attribute(self, name: str) -> str:
        if name not in self.attributes:
            raise ModelError(f"this `{self.tag}` has no `{name}`", self.place)
        return self.attributes[name]

    def numbers(self, tag: str) -> Floats:
        element = self.one(tag)
        return numbers(element.text.replace(", ", " ").split(), element.place)

    def descendants(self) -> Iterator["Element"]:
        for child in self.children:
            yield child
            yield from child.descendants()


class _Tree:
    """The parser's target."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.stack = [Element("file", {}, Place(source))]
        self.parser = DefusedXMLParser(target=self)
        self.expat = self.parser.parser

    def place(self, width: int = 1) -> Place:
        line, column = self.expat.CurrentLineNumber, self.expat.CurrentColumnNumber
        return Place(self.source, line, column + 1, width)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.stack) > limits.NESTING:
            raise too_deep(self.place())
        tag = tag.rpartition("}")[2].lower()
        attributes = {name.lower(): value for name, value in attributes.items()}
        element = Element(tag, attributes, self.place(len(tag) + 1))
        self.stack[-1].children.append(element)
        self.stack.append(element)

    def end(self, tag: str) -> None:
        self.stack.pop()

    def data(self, text: str) -> None:
        self.stack[-1].pieces.append(text)

    def comment(self, text: str) -> None:
        self.data(" ")  # a comment can be all that parts two numbers


def read_xml(data: bytes, name: str) -> Element:
    """The root element."""
    tree = _Tree(_decode(data, name))
    # The text is decoded already, and XMLBIF 0.2 spells its declaration as XML forbids.
    # So does a file to which a tool has added a licence, in a comment above the declaration.
    text = _DECLARATION.sub(lambda found: re.sub(r"\S", " ", found[0]), tree.source.text)
    try:
        tree.parser.feed(text)
        tree.parser.close()
    except DefusedXmlException:
        remedy = "write out what they stand for"
        raise ModelError("XML entities are not allowed", tree.place(), remedy) from None
    except ParseError as error:
        (line, column), cause = error.position, ErrorString(error.code)
        cut = cause == "no element found" or cause.startswith("unclosed")
        message = "the file ends too soon" if cut else f"this is not valid XML: {cause}"
        place = Place(tree.source, line, column + 1)
        raise ModelError(message, place, "it may be cut short" if cut else None) from None
    return tree.stack[0].children[0]


def _decode(data: bytes, name: str) -> Source:
    """UTF-8 wins over the declaration, which programs write without regard to the bytes."""
    declared = _ENCODING.match(data[:200])
    for encoding in ("utf-8-sig", declared[1].decode()) if declared else ():
        with suppress(ValueError, LookupError):
            return Source(name, data.decode(encoding))
    return decode_any(data, name)


def escape(text: str) -> str:
    """Text for an element or a quoted attribute. XML has no way to hold control characters."""
    text = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)
    return text.translate(_ESCAPES)


_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"})
