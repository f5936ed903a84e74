"""XMLBIF 0.3 (Cozman), as JavaBayes, Weka, pgmpy and aGrUM write it. Version 0.2 is read too."""

from html import escape
from xml.etree.ElementTree import Element

from bnlab.errors import InputError
from bnlab.files import place
from bnlab.formats.builder import Builder, child_first, not_discrete, numbers
from bnlab.formats.record import Record
from bnlab.formats.spelling import PROPERTY, spell
from bnlab.formats.xml_tree import DECLARATION, only_text, parse_xml, texts

NOTE_PREFIX = f"{PROPERTY} = "
CPT_TAGS = {"definition": numbers, "probability": child_first}  # of versions 0.3 and 0.2, and the order of each


def read(data: bytes) -> Record:
    """The network in an XMLBIF file, with or without the outer <BIF>."""
    networks = list(parse_xml(data, ("bif", "network")).iter("network"))
    builder = Builder()
    if len(networks) != 1:
        raise InputError(f"It holds {len(networks)} networks. A file must hold one.")
    for variable in networks[0].findall("variable"):
        _declare(builder, variable)
    for element in networks[0]:
        if element.tag in CPT_TAGS and (child := only_text(element, "for")) not in builder.left_out:
            with place(f"The table of {child!r}"):
                _define(builder, child, element)
    return builder.record()


def _declare(builder: Builder, variable: Element) -> None:
    name = only_text(variable, "name")
    kind = variable.get("type", "".join(texts(variable, "type"))).lower()
    if kind == "utility":
        builder.left_out[name] = kind
    elif kind in ("nature", "discrete", ""):
        notes = (text.removeprefix(NOTE_PREFIX) for text in texts(variable, "property") if text.startswith(NOTE_PREFIX))
        builder.declare(name, texts(variable, "outcome") or texts(variable, "value"), next(notes, ""))
    else:
        raise not_discrete(name, kind)


def _define(builder: Builder, child: str, element: Element) -> None:
    if texts(element, "entry") or texts(element, "default"):
        raise InputError("bnlab does not read <ENTRY> or <DEFAULT>. Give all the probabilities in one <TABLE>.")
    parents = texts(element, "given")
    builder.define(child, parents, CPT_TAGS[element.tag](only_text(element, "table"), builder.shape(child, parents)))


def write(record: Record) -> str:
    """The text of an XMLBIF file."""
    nodes = spell(record, _fits, _fits)
    lines = [DECLARATION, '<BIF VERSION="0.3">', "<NETWORK>", "<NAME>unknown</NAME>"]
    for node in nodes:
        lines += ['<VARIABLE TYPE="nature">', *_elements("NAME", [node.name]), *_elements("OUTCOME", node.states)]
        lines += [*_elements("PROPERTY", [NOTE_PREFIX + node.note] if node.note else []), "</VARIABLE>"]
    for node in nodes:
        lines += ["<DEFINITION>", *_elements("FOR", [node.name]), *_elements("GIVEN", node.parents)]
        lines += [f"  <TABLE>{' '.join(node.rows())}</TABLE>", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _elements(tag: str, contents: list[str]) -> list[str]:
    return [f"  <{tag}>{escape(content, quote=False)}</{tag}>" for content in contents]


def _fits(text: str) -> bool:
    return text.isprintable() and text == text.strip() != ""
