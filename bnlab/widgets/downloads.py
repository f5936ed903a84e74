"""The files that a panel offers, each as a function that saves it."""

from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.data.spreadsheet import inert
from bnlab.widgets.views import Saver


def network_files(network: Any) -> dict[str, Saver]:
    return {f"network.{suffix}": network.save for suffix in ("json", "bif", "xmlbif", "net", "xdsl")}


def table_file(table: pd.DataFrame) -> Saver:
    """Saves a table as CSV in which no text can become a spreadsheet's formula."""

    def save(path: Path) -> None:
        texts = table.select_dtypes(exclude=["number", "bool", "datetime", "timedelta"])
        safe = table.copy(deep=False)
        for name, cells in texts.items():
            safe[name] = cells.map(inert, na_action="ignore")
        safe.rename(columns=inert).to_csv(path, index=False, encoding="utf-8-sig")

    return save


def graph_files(view: Any) -> dict[str, Saver]:
    """The files of whichever graph is on show."""
    return dict.fromkeys(["graph.html", "graph.svg"], lambda path: view.graph.save(path))
