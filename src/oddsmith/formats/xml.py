"""The XML formats, which are told apart by their root element."""

from oddsmith.formats import xdsl, xmlbif
from oddsmith.formats.markup import read_xml
from oddsmith.model.model import Model


def read(data: bytes, name: str) -> Model:
    root = read_xml(data, name)
    return xdsl.read(root) if root.tag == "smile" else xmlbif.read(root)
