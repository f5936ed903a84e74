"""ARFF, the format of Weka. liac-arff reads it, once it is in the plain form that this library needs."""

import re
from typing import Any

import pandas as pd

from bnlab.data.reading.declared import DeclaredTable, reading_as
from bnlab.data.units import WEIGHT
from bnlab.errors import InputError

ARFF_START = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
_QUOTED = r"""(?<!\\)(?:'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+")"""
ARFF_WORD = re.compile(rf"""{_QUOTED}|[^\s,'"{{}}]++""")
ARFF_COMMENT = re.compile(rf"""({_QUOTED})|(?<![^\s,'"}}])%.*""")  # a quoted value is matched too, and kept
ARFF_ATTRIBUTE = re.compile(rf"@attribute\s++({ARFF_WORD.pattern})\s*+(.*)", re.IGNORECASE)
ARFF_WEIGHT = re.compile(r"(?<=[\s,])\{\s*+([\d.][-+\d.eE]*+)\s*+\}$")
JAVA_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"},
    **{"EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z", "z": "%Z", "%": "%%"},
}


def is_arff(text: str) -> bool:
    return ARFF_START.match(text) is not None


def read_arff(text: str) -> DeclaredTable:
    """The table, with each nominal attribute as a Categorical of its declared states, and the weights of its rows."""
    import arff

    lines = [_without_comment(line) for line in re.split(r"\r\n?|\n", text)]
    start = next((at for at, line in enumerate(lines, 1) if line.lower() == "@data"), len(lines))
    attributes = [match for line in lines[:start] if (match := ARFF_ATTRIBUTE.match(line))]
    header = [_plain_declaration(line) for line in lines[:start]]
    weights = [ARFF_WEIGHT.search(line) for line in lines[start:] if line]
    rows = [_plain_row(ARFF_WEIGHT.sub("", line), len(attributes)) for line in lines[start:]]
    with reading_as("ARFF"):
        content = arff.loads("\n".join(line or "%" for line in header + rows))  # so that it counts empty lines
        table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
        for (name, kind), declared in zip(content["attributes"], attributes, strict=True):
            if isinstance(kind, list):
                table[name] = pd.Categorical(table[name], kind)
            elif kind != "STRING":
                table[name] = table[name].astype(float)
            elif declared[2].lower().startswith("date"):
                table[name] = _dates(table[name], declared[2][len("date") :].strip())
        if any(weights):
            table.insert(table.shape[1], WEIGHT, [float(weight[1]) if weight else 1.0 for weight in weights])
    return DeclaredTable(table, {})


def _without_comment(line: str) -> str:
    return (ARFF_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _plain_declaration(line: str) -> str:
    """liac-arff has no tabs and no dates, cuts off an integer's fraction, and hangs on a stray space."""
    if line.lower().startswith("@relation"):
        return "@relation table"
    if not (attribute := ARFF_ATTRIBUTE.match(line)):
        return line
    name, kind = attribute.groups()
    if kind.startswith("{"):
        return f"@attribute {name} {{{','.join(ARFF_WORD.findall(kind.rsplit('}', 1)[0]))}}}"
    plain_kinds = {"date": "string", "inte": "real", "real": "real", "nume": "real"}
    return f"@attribute {name} {plain_kinds.get(kind[:4].lower(), kind)}"


def _plain_row(line: str, width: int) -> str:
    """The values with commas between them. Weka takes spaces and tabs for separators too."""
    words = ARFF_WORD.findall(line)
    if line.startswith("{") and len(words) % 2 == 0:  # a sparse row: pairs of a position and a value
        return "{" + ",".join(map(" ".join, zip(words[::2], words[1::2], strict=True))) + "}"
    return ",".join(words) if len(words) == width else line.rstrip(", \t")


def _dates(column: pd.Series, declared: str) -> Any:
    """The dates in the format that the file declares, in Java's notation. The default is ISO 8601."""

    def in_python(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0].strip("'")
        if part[0] not in JAVA_DATE_FIELDS:
            raise InputError(f"bnlab does not know {part[0]!r} in the date format of {column.name!r}.")
        return JAVA_DATE_FIELDS[part[0]]

    if declared.startswith(("'", '"')):
        declared = declared[1:-1].replace("\\'", "'")
    format = re.sub(r"'[^']*'|([A-Za-z])\1*|%", in_python, declared) or "ISO8601"
    dates = pd.to_datetime(column, format=format, errors="coerce", utc=True)
    for cell in column[dates.isna() & column.notna()][:1]:
        raise InputError(f"In column {column.name!r}, {cell!r} is no date of the form {declared or format}.")
    return dates.dt.tz_localize(None).dt.as_unit("us")
