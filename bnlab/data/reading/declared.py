"""Files that declare their columns: ARFF, Stata, SPSS and Parquet. A library reads each."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.columns import FEW_NUMBERS
from bnlab.data.reading.cells import Conventions, read_cells, whole_if_possible
from bnlab.data.reading.dates import DATE, read_dates
from bnlab.data.reading.grid import check_extent
from bnlab.data.reading.numerals import to_numbers
from bnlab.data.reading.spelling import tidy
from bnlab.errors import InputError, check_distinct

STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")  # since Stata 13; before it, a version and a byte order
ARFF = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
ARFF_WORD = r"""(?<!\\)(?:'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+")|[^\s,'"{}]++"""
ARFF_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*+@attribute[ \t]++({ARFF_WORD})[ \t]*+(.*)")


def is_arff(text: str) -> bool:
    return ARFF.match(text) is not None


def read_arff(text: str) -> pd.DataFrame:
    """The table in a file of Weka's, with each nominal attribute as a Categorical of its declared states."""
    import arff

    with _reading("ARFF"):
        content = arff.loads(ARFF_ATTRIBUTE.sub(_plain_attribute, text.replace("\r\n", "\n").replace("\r", "\n")))
        table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
        for name, kind in content["attributes"]:
            if kind != "STRING":
                table[name] = pd.Categorical(table[name], kind) if isinstance(kind, list) else table[name].astype(float)
            elif all(map(DATE.fullmatch, table[name].dropna())):
                table[name] = read_dates(name, _as_texts(table[name]), None)
    return table


def _plain_attribute(line: re.Match[str]) -> str:
    """The line as liac-arff needs it. It has no dates, cuts off an integer's fraction, and hangs on a stray space."""
    name, kind = line.groups()
    if kind.startswith("{"):
        return f"@attribute {name} {{{','.join(re.findall(ARFF_WORD, kind.rsplit('}', 1)[0]))}}}"
    word = kind[:4].lower()
    return f"@attribute {name} {'string' if word == 'date' else 'real' if word in ('inte', 'real', 'nume') else kind}"


def read_binary(data: bytes) -> pd.DataFrame | None:
    """The table in a file of Stata, SPSS or Parquet, with value labels as states. None for any other file."""
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
        with _reading("Parquet"):
            table = pd.read_parquet(io.BytesIO(data))
            return table.reset_index(drop=not any(table.index.names))
    if STATA.match(data):
        with _reading("Stata"):
            return pd.read_stata(io.BytesIO(data), order_categoricals=False, preserve_dtypes=False)
    if data.startswith((b"$FL2", b"$FL3")):
        with _reading("SPSS"), tempfile.TemporaryDirectory() as folder:  # pandas takes only a path
            (path := Path(folder, "table.sav")).write_bytes(data)
            table = pd.read_spss(path, convert_categoricals=False)  # it would sort the labels by the alphabet
            labels = table.attrs["variable_value_labels"]
            table.attrs = {}
            return table.assign(**{name: _labelled(table[name], labels[name]) for name in labels})
    return None


def with_conventions(table: pd.DataFrame, conventions: Conventions) -> pd.DataFrame:
    """The table with the user's `gaps` and `text`, and with the types that a CSV file would give."""
    check_extent(*table.shape)
    check_distinct(list(table.columns), "Two columns are named")
    missing = ["", *conventions.gaps, *filter(np.isfinite, to_numbers(conventions.gaps, "."))]
    columns = {}
    for name, column in table.items():
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        if name in conventions.text or (is_categorical and _is_partly_labelled(column)):
            columns[name] = read_cells(name, _as_texts(column), conventions._replace(decimal="."))
        elif is_categorical:
            columns[name] = column.cat.remove_categories([s for s in column.cat.categories if s in missing]).array
        elif column.dtype in (np.float64, np.int64):
            columns[name] = whole_if_possible(column.mask(column.isin(missing)).to_numpy())
        else:
            is_plain = column.dtype.kind in "iuf" or pd.api.types.infer_dtype(column) == "string"
            columns[name] = (column.mask(column.isin(missing)) if is_plain else column).array
    return pd.DataFrame(columns)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # on a damaged file these libraries raise errors of any type
        try:
            reason = str(error)[:300]
        except (TypeError, ValueError):  # liac-arff cannot print an error that quotes a %
            reason = f"line {getattr(error, 'line', '?')} is not valid"
        raise InputError(f"It cannot be read as {kind}: {reason}") from None


def _labelled(column: pd.Series, labels: dict[Any, str]) -> pd.Categorical:
    """The labels as states, in the order of their values. A value without a label is its own state."""
    names = {value: labels.get(value, value) for value in sorted({*labels, *column.dropna()})}
    return pd.Categorical(column.map(names), list(dict.fromkeys(names.values())))


def _is_partly_labelled(column: pd.Series) -> bool:
    """Whether the column is a measurement, such as an age, of which only codes such as "refused" have labels."""
    are_labels = [isinstance(state, str) for state in column.cat.categories]
    return any(are_labels) and are_labels.count(False) > FEW_NUMBERS


def _as_texts(column: pd.Series) -> np.ndarray:
    return np.array([tidy(str(cell)) for cell in column.astype(object).where(column.notna(), "")], object)
