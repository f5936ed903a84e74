"""Fields that hold a list. It grows by picking from a menu, and each item is a chip, which a click removes."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import ipywidgets as ui
import numpy as np
import pandas as pd

from bnlab.plots.shapes import shorten_all
from bnlab.plots.wording import condition
from bnlab.widgets.controls.fields import Command, Field, Variables, labelled, number

MAX_TIERS = 9
IDLE = "It is not in use, since the data lack it at present. Click to remove it."

Namer = Callable[[Any], str]


def short_names(variables: Iterable[Any]) -> dict[Any, str]:
    """Each variable's name as a graph shows it: short, and unlike the others."""
    names = list(variables)
    return dict(zip(names, shorten_all(names), strict=True))


def with_short_names(text: str, variables: Iterable[Any]) -> str:
    """A text in which each long name is as a graph shows it.

    >>> name = "How often do you go to the cinema in winter?"
    >>> with_short_names(f"{name} = 2", [name])
    'How often do you go t…in winter? = 2'
    """
    names = short_names(variables)
    for name in sorted(names, key=lambda name: -len(str(name))):
        text = text.replace(str(name), names[name])
    return text


def when_picked(menu: ui.Dropdown, action: Callable[[str], None]) -> ui.Dropdown:
    """The menu, which now calls the action with the label of any entry but its first, the prompt."""
    menu.observe(lambda _: action(menu.value) if menu.index else None, "value")
    return menu


def cut_points(text: str) -> list[Any]:
    """The numbers that were typed. What could be read in two ways stays text.

    >>> cut_points("14, 60"), cut_points("1,5; 2,5"), cut_points("14,60"), cut_points("1,000; 2")
    ([14, 60], [1.5, 2.5], ['14,60'], ['1,000', 2])
    """
    points = [point.strip() for point in re.split(r";|,\s|,$", text) if point.strip()]
    has_decimal_commas = ";" in text
    return [number(point) if has_decimal_commas or "," not in point else point for point in points]


class Several(Field):
    """Some variables. An item that new data lack is idle: it is struck out, and counts again when they have it."""

    width = "wide"
    prompt = "Add…"

    def build(self) -> Any:
        self.items: list[Any] = []
        self.idle: list[Any] = []
        self.variables: Variables = {}
        self.options: dict[str, Any] = {}
        self._short: dict[Any, str] = {}
        self._pool: list[ui.Button] = []
        self.menu = ui.Dropdown(description=self.label, options=[self.prompt])
        self.chips = ui.HBox(_dom_classes=["bnlab-chosen"])
        return ui.VBox([self.picker(), self.chips])

    def picker(self) -> Any:
        return when_picked(self.menu, lambda label: self.add(self.options[label]))

    @property
    def active(self) -> list[Any]:
        return [item for item in self.items if item not in self.idle]

    def describe(self, item: Any, name: Namer = str) -> str:
        return name(item)

    def text(self) -> str:
        return " and ".join(self.describe(item, self._short_name) for item in self.active) or "none"

    def get(self) -> Any:
        return self.active

    def set(self, value: Any) -> None:
        items = self.as_items(value)
        self.idle = [item for item in self.idle if not any(self.clash(item, new) for new in items)]
        self.show([*items, *self.idle])

    def as_items(self, value: Any) -> list[Any]:
        if value is None:
            return []
        return list(value) if pd.api.types.is_list_like(value) else [value]

    def add(self, item: Any) -> None:
        self.menu.index = 0
        self.show([*(other for other in self.items if not self.clash(other, item)), item])

    def memo(self) -> Any:
        return self.items

    def recall(self, memo: Any) -> None:
        self.idle = [item for item in memo or () if not self.holds(item)]
        self.show(memo or [])

    def offer(self, variables: Variables) -> None:
        self.variables = variables
        self.options = labelled(variables)
        self._short |= short_names(variables)
        self.menu.options = [self.prompt, *self.options]
        self.menu.index = 0
        self.recall(self.items)

    def holds(self, item: Any) -> bool:
        """Whether an item makes sense on the data."""
        return item in self.variables

    def clash(self, item: Any, other: Any) -> bool:
        """Whether one item takes the place of the other."""
        return item == other

    def show(self, items: list[Any]) -> None:
        while len(self._pool) < len(items):  # chips are used again, since making a widget takes three messages
            self._pool.append(Command("", partial(self._remove, len(self._pool))))
        self.items = items
        self.idle = [item for item in self.idle if item in items]
        for chip, item in zip(self._pool, items, strict=False):
            chip.description = f"{self.describe(item, self._short_name)}  ×"
            chip.tooltip = IDLE if item in self.idle else f"Remove {self.describe(item)}"
            chip._dom_classes = ["bnlab-idle"] if item in self.idle else []
        self.chips.children = self._pool[: len(items)]
        self.on_edit()

    def _short_name(self, variable: Any) -> str:
        return self._short.get(variable, str(variable))

    def _remove(self, position: int) -> None:
        self.show(self.items[:position] + self.items[position + 1 :])


class SeveralValues(Several):
    """Like Several, but the menu holds values that the panel gives it, and not variables."""

    def offer(self, variables: Variables) -> None:
        pass

    def holds(self, item: Any) -> bool:
        return True

    def change(self, values: Iterable[Any]) -> None:
        """Offer these values, and those that are chosen."""
        values = dict.fromkeys([*values, *self.items], ())
        if values != self.variables:
            super().offer(values)


class PairList(Several):
    """Like Several, but each item is a variable and something said of it, picked from a second menu."""

    link = "="
    second_label = "state"

    def picker(self) -> Any:
        self.seconds: dict[str, Any] = {}
        self.second = ui.Dropdown(description=f"{self.label}: {self.second_label}", options=["…"])
        when_picked(self.second, lambda label: self._pick(self.seconds[label]))
        self.menu.observe(lambda _: self._fill_second(), "value")
        return ui.HBox([self.menu, ui.Label(self.link, layout={"flex": "none", "align_self": "center"}), self.second])

    def partners(self, variable: Any) -> Iterable[Any]:
        return self.variables[variable]

    def describe(self, item: Any, name: Namer = str) -> str:
        return f"{name(item[0])} {self.link} {item[1]}"

    def holds(self, item: Any) -> bool:
        return item[0] in self.variables and item[1] in list(self.partners(item[0]))

    def _fill_second(self) -> None:
        self.seconds = labelled(self.partners(self.options[self.menu.value])) if self.menu.index else {}
        self.second.index = None
        self.second.options = ["…", *self.seconds]
        self.second.index = 0

    def _pick(self, second: Any) -> None:
        self.add((self.options[self.menu.value], second))


class EdgeList(PairList):
    link = "→"
    second_label = "child"

    def partners(self, variable: Any) -> Iterable[Any]:
        return [other for other in self.variables if other != variable]

    def describe(self, item: Any, name: Namer = str) -> str:
        return f"{name(item[0])} → {name(item[1])}"

    def as_items(self, value: Any) -> list[Any]:
        return [tuple(edge) for edge in super().as_items(value)]


class ByVariable(PairList):
    """A dict with one entry for a variable, such as its state."""

    def clash(self, item: Any, other: Any) -> bool:
        return item[0] == other[0]

    def get(self) -> Any:
        return dict(self.active)

    def as_items(self, value: Any) -> list[Any]:
        return [(name, _comparable(its)) for name, its in dict({} if value is None else value).items()]


class FindingList(ByVariable):
    """What is seen or set. A program may also give a number for an interval, or several states."""

    def describe(self, item: Any, name: Namer = str) -> str:
        return condition(name(item[0]), str(item[1]))

    def holds(self, item: Any) -> bool:
        variable, state = item
        return variable in self.variables and (not isinstance(state, str) or state in map(str, self.partners(variable)))


class Tiers(ByVariable):
    """Lists of variables, earliest first."""

    link = "in tier"
    second_label = "tier"

    def partners(self, variable: Any) -> Iterable[Any]:
        return range(1, MAX_TIERS + 1)

    def holds(self, item: Any) -> bool:
        return item[0] in self.variables

    def get(self) -> Any:
        tiers = super().get()
        return [[name for name, its in tiers.items() if its == tier] for tier in sorted(set(tiers.values()))]

    def as_items(self, value: Any) -> list[Any]:
        return [(name, tier) for tier, names in enumerate(value or (), 1) for name in names]


class Cuts(ByVariable):
    """A dict from column to its cut points, which are typed."""

    link = "at"

    def picker(self) -> Any:
        points = ui.Text(description=f"{self.label}: numbers", continuous_update=False, placeholder="14; 60 and Enter")

        def pick(_: object) -> None:
            if self.menu.index and points.value:
                typed = points.value
                points.value = ""
                self._pick(cut_points(typed))

        points.observe(pick, "value")
        self.menu.observe(pick, "value")
        return ui.HBox([self.menu, points])

    def holds(self, item: Any) -> bool:
        return item[0] in self.variables


class Replacements(Several):
    """For each column, the value that a cell's text stands for. It is all typed, as the file may not be read yet."""

    def picker(self) -> Any:
        parts = ("column", "cell", "its value")
        boxes = [
            ui.Text(description=f"{self.label}: {part}", continuous_update=False, placeholder=part) for part in parts
        ]

        def pick(_: object) -> None:
            typed = tuple(box.value for box in boxes)
            if all(typed):
                for box in boxes:
                    box.value = ""
                self.add(typed)

        for box in boxes:
            box.observe(pick, "value")
        return ui.HBox(boxes)

    def describe(self, item: Any, name: Namer = str) -> str:
        column, cell, value = item
        return f"{name(column)}: {cell} is {value}"

    def get(self) -> Any:
        by_column: dict[str, dict[Any, Any]] = {}
        for column, cell, value in self.items:
            by_column.setdefault(column, {})[cell] = value
        return by_column

    def as_items(self, value: Any) -> list[Any]:
        return [(column, *pair) for column, values in (value or {}).items() for pair in values.items()]

    def holds(self, item: Any) -> bool:
        return True

    def clash(self, item: Any, other: Any) -> bool:
        return item[:2] == other[:2]


def _comparable(value: Any) -> Any:
    """An array as a list, and a Series as a dict, so that == gives one answer."""
    if isinstance(value, pd.Series):
        return value.to_dict()
    return value.tolist() if isinstance(value, np.ndarray | pd.Index) else value
