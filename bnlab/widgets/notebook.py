"""How the lab and its panels meet the notebook: their display, their signatures, and the cell that made them."""

import inspect
from collections.abc import Callable
from typing import Any

import ipywidgets as ui
from IPython import get_ipython
from IPython.display import display
from markupsafe import Markup

NO_KERNEL = "This is an interactive part of bnlab. It needs a running kernel: open the notebook in Jupyter and run it."
# Where a saved widget has lost its kernel, JupyterLab writes "model not found" in an output that has no elements.
LOST = ".jp-OutputArea-child:has(.bnlab-next)+* .jp-OutputArea-output.jupyter-widgets:not(:has(*))"
IN_ITS_PLACE = (
    f"<style>:root{{--bnlab-no-kernel:'{NO_KERNEL}'}}{LOST}{{font-size:0}}"
    f"{LOST}::after{{content:var(--bnlab-no-kernel);font-size:14px}}</style>"
)


class InNotebook:
    """How the lab and its panels appear in a notebook: on Tab, and where there is no kernel."""

    def __repr__(self) -> str:
        return NO_KERNEL

    def __dir__(self) -> list[str]:
        inherited = set(dir(ui.Tab)) - {"close", "layout"}
        return [name for name in super().__dir__() if name.startswith("_") or name not in inherited | {"comm"}]

    def _ipython_display_(self: Any) -> None:
        mark = Markup('<span class="bnlab-next" data-model="{}"></span>').format(self.model_id)
        display({"text/html": IN_ITS_PLACE + str(mark)}, raw=True)
        display(self._repr_mimebundle_(), raw=True)


def with_keywords_of(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """Make a signature show, in the place of `**first`, the keywords of the function that it calls."""

    def decorate(panel: Any) -> Any:
        *own, _ = inspect.signature(panel).parameters.values()
        own = [parameter for parameter in own if parameter.name != "_state"]  # which only the lab gives
        names = {parameter.name for parameter in own} | {"progress", "on_fold"}  # a panel shows its own progress
        keywords = inspect.signature(function).parameters.values()
        more = [keyword for keyword in keywords if keyword.kind >= keyword.KEYWORD_ONLY and keyword.name not in names]
        panel.__signature__ = inspect.Signature([*own, *more])
        return panel

    return decorate


def running_cell() -> str | None:
    """The id of the notebook's cell that is running, if there is one."""
    request = getattr(get_ipython(), "parent_header", {})
    return request.get("metadata", {}).get("cellId")
