"""Parsing the two XML formats."""

from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bnlab.errors import InputError
from bnlab.formats.values import check_nesting

MAX_TAGS = 4_000_000
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def parse_xml(data: bytes, root: str, format_name: str) -> Element:
    """The root of an XML file, which must have this tag. Tags and attributes' names are put in lower case."""
    if data.count(b"<") > MAX_TAGS:
        raise InputError(f"It has more XML tags than the limit of {MAX_TAGS:,}.")
    builder, parser, depth = TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        check_nesting(depth := depth + 1)
        if attributes:
            attributes = {name.lower(): text for name, text in attributes.items()}
        builder.start(tag.rpartition(":")[2].lower(), attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2].lower())

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    # Entities, and a DTD's defaults for attributes, are how a small file comes to fill the memory.
    parser.EntityDeclHandler, parser.specified_attributes = _refuse_entities, True
    try:
        parser.Parse(data.lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(f"It is not valid XML: {error}.") from None
    tree = builder.close()
    if tree.tag != root:
        raise InputError(f"It is not {format_name}: it starts with <{tree.tag}>, not <{root}>. Is its suffix right?")
    return tree


def _refuse_entities(*_: Any) -> NoReturn:
    raise InputError("It declares XML entities, which bnlab does not expand. Remove them.")


def texts(element: Element, tag: str) -> list[str]:
    """The text of each child with this tag."""
    return [(child.text or "").strip() for child in element.findall(tag)]


def only_text(element: Element, tag: str) -> str:
    """The text of the one child with this tag."""
    found = texts(element, tag)
    if len(found) != 1:
        raise InputError(f"A <{element.tag}> needs one <{tag}>, not {len(found)}.")
    return found[0]
