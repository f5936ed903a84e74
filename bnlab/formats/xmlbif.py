"""XMLBIF 0.3 (Cozman), as JavaBayes, Weka, pgmpy and aGrUM write it."""

from html import escape

from bnlab.errors import InputError
from bnlab.files import place
from bnlab.formats.draft import Draft, not_discrete, numbers
from bnlab.formats.markup import DECLARATION, only_text, parse_xml, texts
from bnlab.formats.notes import PROPERTY, spell
from bnlab.formats.record import Record

NOTE = f"{PROPERTY} = "


def read(data: bytes) -> Record:
    """The network in an XMLBIF file."""
    networks, draft = parse_xml(data, "bif", "XMLBIF").findall("network"), Draft()
    if len(networks) != 1:
        raise InputError(f"It holds {len(networks)} networks. A file must hold one.")
    for variable in networks[0].findall("variable"):
        name, kind = only_text(variable, "name"), variable.get("type", "nature")
        if kind.lower() != "nature":
            raise not_discrete(name, kind)
        notes = (text.removeprefix(NOTE) for text in texts(variable, "property") if text.startswith(NOTE))
        draft.declare(name, texts(variable, "outcome"), next(notes, None))
    for definition in networks[0].findall("definition"):
        child, parents = only_text(definition, "for"), texts(definition, "given")
        with place(f"The table of {child!r}"):
            draft.define(child, parents, numbers(only_text(definition, "table"), draft.shape(child, parents)))
    return draft.record()


def write(record: Record) -> str:
    """The text of an XMLBIF file."""
    nodes = spell(record, _fits, _fits)
    lines = [DECLARATION, '<BIF VERSION="0.3">', "<NETWORK>", "<NAME>unknown</NAME>"]
    for node in nodes:
        lines += ['<VARIABLE TYPE="nature">', *_elements("NAME", [node.name]), *_elements("OUTCOME", node.states)]
        lines += [*_elements("PROPERTY", [NOTE + node.note] if node.note else []), "</VARIABLE>"]
    for node in nodes:
        lines += ["<DEFINITION>", *_elements("FOR", [node.name]), *_elements("GIVEN", node.parents)]
        lines += [f"  <TABLE>{' '.join(node.rows())}</TABLE>", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _elements(tag: str, contents: list[str]) -> list[str]:
    return [f"  <{tag}>{escape(content, quote=False)}</{tag}>" for content in contents]


def _fits(text: str) -> bool:
    return text.isprintable() and text == text.strip() != ""
