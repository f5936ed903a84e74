"""Writing the Python that reproduces what a panel did."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab import operators

WIDTH = 100
IMPORTS = {"datetime": "import datetime", "pd": "import pandas as pd", "bnlab": "import bnlab"}
STRINGS_AND_COMMENTS = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|#.*""")


def literal(value: Any) -> str:
    """Source code for a value. Whatever a name or a state holds, it stays inside its quotes.

    >>> print(literal({"it's": [np.int64(3), ("a",)], "cross": operators.cycle_crossover}))
    {"it's": [3, ('a',)], 'cross': bnlab.operators.cycle_crossover}
    """
    if isinstance(value, Mapping | pd.Series):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"({literal(value[0])},)" if len(value) == 1 else f"({', '.join(map(literal, value))})"
    if isinstance(value, list | np.ndarray | pd.Index):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, pd.Timestamp | pd.Timedelta | pd.Interval | pd.Period):
        return f"pd.{value!r}"
    if callable(value):
        name = getattr(value, "__name__", "your_operator")
        return f"bnlab.operators.{name}" if getattr(operators, name, None) is value else name
    return repr(value.item() if isinstance(value, np.generic) else value)


def call(start: str, *names: str, **arguments: Any) -> str:
    """A call, with variables' names as its first arguments and values as the rest.

    >>> call("result = bnlab.learn", "table", score="k2")
    "result = bnlab.learn(table, score='k2')"
    """
    parts = [*names, *(f"{name}={literal(value)}" for name, value in arguments.items())]
    line = f"{start}({', '.join(parts)})"
    return line if len(line) <= WIDTH else f"{start}(\n" + "".join(f"    {part},\n" for part in parts) + ")"


def script(lines: Sequence[str]) -> str:
    """The lines, under the imports that they need."""
    if not lines:
        return ""
    body = "\n".join(lines) + "\n"
    used = re.findall(r"(\w+)\.", STRINGS_AND_COMMENTS.sub("", body))
    imports = "".join(f"{line}\n" for module, line in IMPORTS.items() if module in used)
    return f"{imports}\n{body}" if imports else body
