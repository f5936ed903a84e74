"""Files that declare their columns: Stata, SPSS and Parquet. A library reads each, and what it declares is believed."""

import io
import math
import re
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.columns import FEW_NUMBERS
from bnlab.data.questions import remark
from bnlab.data.reading.cells import text_array, whole_if_possible
from bnlab.data.reading.conventions import Conventions, check_columns
from bnlab.data.reading.grid import check_extent
from bnlab.data.reading.numerals import to_numbers
from bnlab.data.reading.spelling import tidy
from bnlab.data.units import WEIGHT
from bnlab.errors import Argument, InputError, check_distinct, listing

STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")  # since Stata 13; before it, a version and a byte order


class DeclaredTable(NamedTuple):
    """A table as its file declares it."""

    table: pd.DataFrame
    labels: dict[Any, dict[Any, str]]  # by column, the label of each value that has one
    ordinal: frozenset[Any] = frozenset()  # the columns whose values rise


def read_binary(data: bytes) -> DeclaredTable | None:
    """The table in a file of Stata, SPSS or Parquet. None for any other file."""
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
        with reading_as("Parquet"):
            return _read_parquet(data)
    if STATA.match(data):
        with reading_as("Stata"):
            return _read_stata(data)
    if data.startswith((b"$FL2", b"$FL3")):
        with reading_as("SPSS"):
            return _read_spss(data)
    return None


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Within this, any error means a file that cannot be read. On a damaged one the libraries raise all types."""
    try:
        yield
    except Exception as error:
        try:
            reason = str(error)[:300]
        except (TypeError, ValueError):  # liac-arff cannot print an error that quotes a %
            reason = f"line {getattr(error, 'line', '?')} is not valid"
        raise InputError(f"It cannot be read as {kind}: {reason}") from None


def _read_parquet(data: bytes) -> DeclaredTable:
    table = pd.read_parquet(io.BytesIO(data))
    named_levels = [name for name in table.index.names if name is not None]
    return DeclaredTable(table.reset_index(named_levels).reset_index(drop=True), {})


def _read_stata(data: bytes) -> DeclaredTable:
    # pandas itself would refuse a label that two values share.
    with pd.read_stata(io.BytesIO(data), convert_categoricals=False, iterator=True) as reader:
        table = reader.read()
        sets = reader.value_labels()
        set_names = dict(zip(table, reader._lbllist, strict=True))  # pandas has no public name for these
    labels = {}
    for name, set_name in set_names.items():
        if set_name in sets:  # several columns may share a set, so only the labels in use are a column's own
            used = set(table[name].unique())
            labels[name] = {int(value): label for value, label in sets[set_name].items() if value in used}
    integers = table.select_dtypes("integer").columns
    return DeclaredTable(table.astype(dict.fromkeys(integers, np.int64)), labels)


def _read_spss(data: bytes) -> DeclaredTable:
    try:
        import pyreadstat
    except ImportError:
        raise InputError("That needs pyreadstat: pip install pyreadstat.") from None

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.sav")
        path.write_bytes(data)
        declared: Any
        table, declared = pyreadstat.read_sav(str(path), user_missing=True, dates_as_pandas_datetime=True)
    labels = dict(declared.variable_value_labels)
    for name, ranges in declared.missing_ranges.items():
        for ends in ranges:
            low = ends["lo"]
            high = ends["hi"]
            table[name] = table[name].mask(table[name].between(low, high))
            if name in labels:
                labels[name] = {value: label for value, label in labels[name].items() if not low <= value <= high}
    if (weight := _weight_column(data, declared.original_variable_types)) is not None:
        remark(f"The file is weighted by column {weight!r}, which is read as {WEIGHT!r}")
        table[weight] = table[weight].fillna(0).clip(lower=0)  # SPSS leaves out a case without a positive weight
        table = table.rename(columns={weight: WEIGHT})
    ordinal = frozenset(name for name, measure in declared.variable_measure.items() if measure == "ordinal")
    return DeclaredTable(table, labels, ordinal)


def _weight_column(data: bytes, formats: dict[str, str]) -> str | None:
    """The column of WEIGHT BY, which pyreadstat does not tell.

    The header counts its place in a row from 1, in slots of 8 bytes (PSPP's description of the system file format).
    """
    byte_order = "<" if data[64] else ">"  # the layout code there is 2 or 3
    [wanted] = struct.unpack_from(f"{byte_order}i", data, 76)
    slot = 1
    for name, format in formats.items():
        if slot == wanted:
            return name
        width = int(format[1:]) if re.fullmatch(r"A\d+", format or "") else 8  # A20 is text of 20 bytes
        n_full_segments = (width - 1) // 252 if width > 255 else 0  # long text is cut into these, of 256 bytes each
        slot += math.ceil((width + 4 * n_full_segments) / 8)
    if wanted:
        raise InputError("It is weighted by a column that it does not have.")
    return None


def with_conventions(declared: DeclaredTable, conventions: Conventions) -> pd.DataFrame:
    """The table with labels as states, with the user's arguments, and with the types that a CSV file would give."""
    table = declared.table
    check_extent(*table.shape)
    check_distinct(list(table.columns), "Two columns are named")
    check_columns(conventions, table.columns)
    columns = {}
    for name, column in table.items():
        if column.dtype == np.float32:
            column = _as_written(column)
        labels = {value: tidy(label) for value, label in declared.labels.get(name, {}).items() if tidy(label)}
        if labels or name in conventions.text or name in conventions.replace or column.dtype == "category":
            columns[name] = _read_values(column, labels, name in declared.ordinal, conventions)
        elif column.dtype in (np.float64, np.int64):
            columns[name] = whole_if_possible(column.mask(column.isin(_gaps(conventions))).to_numpy())
        elif column.dtype.kind in "iuf" or pd.api.types.infer_dtype(column) == "string":
            columns[name] = column.mask(column.isin(_gaps(conventions))).array
        else:
            columns[name] = column.array
    return pd.DataFrame(columns)


def _as_written(column: pd.Series) -> pd.Series:
    """Floats of 32 bits as the shortest decimals that give them: 0.1, and not 0.10000000149."""
    distinct, codes = np.unique(column.to_numpy(), return_inverse=True)
    return pd.Series(distinct.astype(str).astype(float)[codes], name=column.name)


def _gaps(conventions: Conventions) -> set[Any]:
    return {"", *conventions.gaps, *filter(np.isfinite, to_numbers(conventions.gaps, "."))}


def _read_values(column: pd.Series, labels: dict[Any, str], is_ordinal: bool, conventions: Conventions) -> Any:
    """A column in which each distinct value has a meaning: what the user says, or its label, or the value itself."""
    name = str(column.name)
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = list(column.cat.categories) if is_categorical else sorted({*labels, *column.dropna().unique().tolist()})
    positions = pd.Index(values).get_indexer(column)
    if name in conventions.text:
        texts = [labels.get(value) or tidy(str(_whole(value))) or None for value in values]
        return pd.api.extensions.take(text_array(texts), positions, allow_fill=True)

    said = _users_meanings(name, values, labels, conventions)
    labels = {value: label for value, label in labels.items() if value not in said}
    if labels and column.dtype.kind in "iuf" and len(values) - len(said) - len(labels) > FEW_NUMBERS:
        _ask_about_labels(name, labels)
        labels = {}
    meanings = pd.Series([said.get(value, labels.get(value, _whole(value))) for value in values])
    if not (labels or is_categorical):
        return whole_if_possible(pd.api.extensions.take(meanings.values, positions, allow_fill=True))
    codes, states = pd.factorize(meanings)  # two values may share a label
    is_ordered = column.cat.ordered if is_categorical else is_ordinal
    return pd.Categorical.from_codes(np.append(codes, -1)[positions], whole_if_possible(states.values), is_ordered)


def _users_meanings(name: str, values: list[Any], labels: dict[Any, str], conventions: Conventions) -> dict[Any, Any]:
    """What `gaps` and `replace` say of a column's values. They may name a value or its label."""
    gaps = _gaps(conventions)
    replacements = conventions.replace.get(name, {})
    said: dict[Any, Any] = {value: None for value in values if value in gaps or labels.get(value) in gaps}
    for value in values:
        for spelling in (labels.get(value), str(_whole(value))):
            if spelling in replacements:
                said[value] = replacements[spelling]
    return said


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _ask_about_labels(name: str, labels: dict[Any, str]) -> None:
    """In a measurement, a label may mark a true value, as "non-smoker" does 0, or an undeclared gap."""
    fact = f"Column {name!r} is read as numbers, and so are its values that have a label"
    advice = ("If they stand for missing values, pass ", Argument("gaps", list(labels.values())), ".")
    cells = listing(f"{_whole(value)} ({label})" for value, label in labels.items())
    remark(fact, *advice, cells=cells, argument="gaps", choices=labels.values())
