"""Example networks and tables. Their credits and licences are in examples/CREDITS.md."""

import gzip
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bnlab.errors import check_choice

if TYPE_CHECKING:
    from bnlab.network.model import Network

NETWORKS = (
    "asia",
    "cancer",
    "earthquake",
    "sachs",
    "survey",
    "child",
    "insurance",
    "alarm",
    "hailfinder",
    "hepar2",
    "win95pts",
    "andes",
)
_FOLDER = Path(__file__).parent / "examples"
__all__ = ["NETWORKS", "melanoma", "network", "titanic"]


def __dir__() -> list[str]:
    return __all__


def network(name: str) -> "Network":
    """A well-known network from the bnlearn repository. `NETWORKS` lists the names.

    >>> network("asia").parents("dysp")
    ['bronc', 'either']
    """
    return _network(check_choice("example network", name, NETWORKS))


@cache  # a network cannot be changed, so callers can share one
def _network(name: str) -> "Network":
    from bnlab.formats import bif
    from bnlab.network.model import from_record

    path = _FOLDER / f"{name}.bif.gz"
    return from_record(bif.read_text(gzip.decompress(path.read_bytes()).decode()))


def titanic() -> pd.DataFrame:
    """The 1,309 passengers of the Titanic: `survived`, `sex`, `age` (in years; unknown for 263) and `class`.

    >>> titanic().head(2)
      survived     sex      age class
    0      yes  female  29.0000   1st
    1      yes    male   0.9167   1st
    """
    return pd.read_csv(_FOLDER / "titanic.csv")


def melanoma() -> pd.DataFrame:
    """205 patients whose melanoma was removed in Odense from 1962 to 1977.

    `years` is how long each was followed, and `died` whether that ended in death, of any cause. `age` is at the
    operation, `thickness` is the tumour's in mm, and `ulcer` tells whether it was ulcerated.

    >>> melanoma().head(2)
        years  died   sex  age  thickness ulcer
    0  0.0274  True  male   76       6.76   yes
    1  0.0821  True  male   56       0.65    no
    """
    return pd.read_csv(_FOLDER / "melanoma.csv")
