"""Parsing the two XML formats, with defusedxml."""

import re
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import DefusedXmlException, ElementTree

from bnlab.errors import InputError
from bnlab.files import decode
from bnlab.formats.values import check_nesting

MAX_TAGS = 4_000_000
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
# Two things that real files hold and XML forbids: JavaBayes's <?XML in capitals, and aGrUM 2's <!- comment ->.
CAPITAL_DECLARATION = re.compile(rb"\A(\xef\xbb\xbf)?<\?XML[^>]*")
SHORT_COMMENT = re.compile(rb"<!-(?!-)[^<>]*[^<>-]->")


class LowerCaseTree(TreeBuilder):
    """Builds a tree of limited depth, with the names of tags and attributes in lower case and without namespaces."""

    depth = 0

    def start(self, tag: str, attributes: dict[Any, Any]) -> Element:
        self.depth += 1
        check_nesting(self.depth)
        return super().start(_plain(tag), {name.lower(): text for name, text in attributes.items()})

    def end(self, tag: str) -> Element:
        self.depth -= 1
        return super().end(_plain(tag))


def _plain(tag: str) -> str:
    return tag.rpartition("}")[2].lower()


def parse_xml(data: bytes, roots: tuple[str, ...]) -> Element:
    """The root of an XML file, which must have one of these tags."""
    if data.count(b"<") > MAX_TAGS:
        raise InputError(f"It has more XML tags than the limit of {MAX_TAGS:,}.")
    data = SHORT_COMMENT.sub(b"", CAPITAL_DECLARATION.sub(lambda match: match[0].lower(), data.lstrip()))
    declared = DECLARED_ENCODING.match(data)
    content = decode(data, declared[1].decode()) if declared else data  # expat itself knows none such as GBK
    parser = ElementTree.XMLParser(target=LowerCaseTree())
    parser.parser.specified_attributes = True  # or a DTD's default would be copied into every element
    try:
        parser.feed(content)
        root = parser.close()
    except InputError:
        raise
    except DefusedXmlException:
        raise InputError("It declares XML entities, which bnlab does not expand. Remove them.") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"It is not valid XML: {error}.") from None
    if root.tag not in roots:
        raise InputError(f"It is neither XMLBIF nor XDSL: it starts with <{root.tag}>.")
    return root


def texts(element: Element, tag: str) -> list[str]:
    """The text of each child with this tag."""
    return [(child.text or "").strip() for child in element.findall(tag)]


def only_text(element: Element, tag: str) -> str:
    """The text of the one child with this tag."""
    found = texts(element, tag)
    if len(found) != 1:
        raise InputError(f"A <{element.tag}> needs one <{tag}>, not {len(found)}.")
    return found[0]
