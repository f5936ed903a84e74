"""The controls of a panel. Each gives one argument of the function that the panel calls."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import ipywidgets as ui
import pandas as pd

from bnlab.errors import InputError, check_choice

Values = Mapping[str, Any]
Variables = Mapping[Any, Sequence[Any]]  # each one's states, where they are known

NOT_VARIABLES = ("sample_weight", "follow_up_patient", "follow_up_time", "follow_up_status")


def labelled(values: Iterable[Any]) -> dict[str, Any]:
    """Each value under a label of its own.

    >>> labelled([1, "1", "a"])
    {'1': 1, "'1'": '1', 'a': 'a'}
    """
    by_label: dict[str, Any] = {}
    for value in values:
        label = " ".join(str(value).split())
        by_label[repr(value) if label in by_label or not label else label] = value
    return by_label


def columns_of(table: Any) -> Variables | None:
    """The columns that can be variables, or None if there is no table."""
    if table is None:
        return None
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(table).__name__}. Get one from read_table.")
    return {name: () for name in table.columns.tolist() if name not in NOT_VARIABLES}


def set_visible(widget: Any, is_visible: object) -> None:
    widget.layout.display = None if is_visible else "none"


class Command(ui.Button):
    """A button that calls `action`. In a panel's toolbar it is enabled only while `when()` holds."""

    def __init__(
        self, label: str, action: Callable[[], object], when: Callable[[], object] = lambda: True, **style: Any
    ) -> None:
        super().__init__(description=label, **style)
        self.when = when
        self.on_click(lambda _: action())


def when_picked(menu: ui.Dropdown, action: Callable[[str], None]) -> ui.Dropdown:
    """The menu, which now calls the action with the label of any entry but its first, the prompt."""
    menu.observe(lambda _: action(menu.value) if menu.index else None, "value")
    return menu


def number(text: str) -> Any:
    """The number that was typed. Anything else stays text, for the function that gets it to refuse in its own words."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text.strip() or None


def cut_points(text: str) -> list[Any]:
    """The numbers that were typed. What could be read in two ways stays text.

    >>> cut_points("14, 60"), cut_points("1,5; 2,5"), cut_points("14,60"), cut_points("1,000; 2")
    ([14, 60], [1.5, 2.5], ['14,60'], ['1,000', 2])
    """
    if ";" in text:  # then a comma is a decimal mark, unless it may group thousands
        text = re.sub(r"(?<=\d),(?!\d{3}\b)(?=\d)", ".", text)
    return [number(point) for point in re.split(r";|,\s|,$", text) if point.strip()]


class Field:
    """A label, a control and a line of help. Its value is None, or empty, while it is left at the default.

    It is shown, and its argument is passed, only if `when` holds for the values of all the fields.
    """

    wide = False

    def __init__(self, name: str, label: str, help: str, when: Callable[[Values], Any] = lambda _: True) -> None:
        self.name, self.label, self.when = name, label, when
        self.on_edit: Callable[[], None] = lambda: None
        self.help, self.control = ui.HTML(), self.build()
        self.explain(help)
        classes = ["bnlab-field", f"bnlab-{name}", *["wide"] * self.wide]
        self.box = ui.VBox([ui.Label(label), self.control, self.help], _dom_classes=classes)

    def build(self) -> Any:
        raise NotImplementedError

    def get(self) -> Any:
        return self.control.value

    def set(self, value: Any) -> None:
        self.control.value = value

    def text(self) -> str:
        """Its value as the user sees it."""
        return str(self.control.value or "default")

    def offer(self, variables: Variables) -> None:
        """Take note of new data."""

    def explain(self, help: str) -> None:
        self.help.value = f"<small>{escape(help)}</small>"

    def watched(self, control: Any) -> Any:
        control.observe(lambda _: self.on_edit(), "value")
        return control


def form(fields: Iterable[Field], *classes: str) -> ui.Box:
    return ui.Box([field.box for field in fields], _dom_classes=["bnlab-form", *classes])


class Folds(ui.VBox):
    """Groups of fields under a row of buttons, of which each opens one. ipywidgets' Accordion takes no keys."""

    def __init__(self, groups: Mapping[str, Sequence[Field]]) -> None:
        self.opened: str | None = None
        self.forms = {title: form(fields, "bnlab-fold") for title, fields in groups.items()}
        self.buttons = {title: Command(title, partial(self.toggle, title)) for title in groups}
        row = ui.HBox(list(self.buttons.values()), _dom_classes=["bnlab-folds"])
        super().__init__([row, *self.forms.values()], layout={"grid_gap": "6px"})

    def toggle(self, title: str) -> None:
        self.opened = None if title == self.opened else title
        self.refresh()

    def refresh(self) -> None:
        """Show the group that is open, and the buttons of those that have a field to show."""
        used = [title for title, group in self.forms.items() if any(not box.layout.display for box in group.children)]
        for title, group in self.forms.items():
            self.buttons[title].description = f"{'▾' if title == self.opened else '▸'} {title}"
            set_visible(self.buttons[title], title in used)
            set_visible(group, title in used and title == self.opened)
        set_visible(self, used)


class Words(Field):
    placeholder = ""

    def build(self) -> Any:
        return self.watched(ui.Text(description=self.label, continuous_update=False, placeholder=self.placeholder))

    def set(self, value: Any) -> None:
        self.control.value = "" if value is None else str(value)


class Number(Words):
    placeholder = "default"

    def get(self) -> Any:
        return number(self.control.value)


class Choice(Field):
    """One of some values, given by their labels. The first is chosen at the start. Each may have its own help."""

    def __init__(self, name: str, label: str, options: Values, help: str | Values, **more: Any) -> None:
        self.options = dict(options)
        super().__init__(name, label, help if isinstance(help, str) else help[next(iter(options))], **more)
        if not isinstance(help, str):
            self.control.observe(lambda change: self.explain(help[change.new]), "value")

    def build(self) -> Any:
        return self.watched(ui.Dropdown(description=self.label, options=list(self.options)))

    def get(self) -> Any:
        return self.options.get(self.control.value)

    def set(self, value: Any) -> None:
        if callable(value) and value not in self.options.values():  # an operator of the user's own
            self.change(self.options | {getattr(value, "__name__", "your own"): value})
        labels = {label: label for label in self.options} | {its: label for label, its in self.options.items()}
        self.control.value = labels[check_choice(self.name, value, labels)]

    def change(self, options: Values) -> None:
        """Offer other values. The choice stays if it is among them."""
        chosen, self.options = self.control.value, dict(options)
        self.control.options = list(options)
        self.control.value = chosen if chosen in options else next(iter(options), None)


class VariableChoice(Choice):
    """One variable, or none."""

    def __init__(self, name: str, label: str, help: str, **more: Any) -> None:
        super().__init__(name, label, {"–": None}, help, **more)

    def offer(self, variables: Variables) -> None:
        self.change({"–": None} | labelled(variables))


class Several(Field):
    """A list that grows by picking from a menu. Each item is a chip, which a click removes."""

    wide, prompt = True, "Add…"

    def build(self) -> Any:
        self.items: list[Any] = []
        self._pool: list[ui.Button] = []
        self.options: dict[str, Any] = {}
        self.menu, self.chips = ui.Dropdown(description=self.label), ui.HBox(_dom_classes=["bnlab-chosen"])
        return ui.VBox([self.picker(), self.chips])

    def picker(self) -> Any:
        return when_picked(self.menu, lambda label: self.add(self.options[label]))

    def describe(self, item: Any) -> str:
        return str(item)

    def text(self) -> str:
        return " and ".join(map(self.describe, self.items)) or "none"

    def add(self, item: Any) -> None:
        self.menu.index = 0
        self.show([*(other for other in self.items if other != item), item])

    def get(self) -> Any:
        return self.items

    def set(self, value: Any) -> None:
        self.show(list(value) if pd.api.types.is_list_like(value) else [] if value is None else [value])

    def show(self, items: list[Any]) -> None:
        while len(self._pool) < len(items):  # chips are used again, since making a widget takes three messages
            self._pool.append(Command("", partial(self._remove, len(self._pool)), tooltip="Remove"))
        for chip, item in zip(self._pool, items, strict=False):
            chip.description = f"{self.describe(item)}  ×"
        self.items, self.chips.children = items, self._pool[: len(items)]
        self.on_edit()

    def offer(self, variables: Variables) -> None:
        self.variables, self.options = variables, labelled(variables)
        self.menu.options = [self.prompt, *self.options]
        self.menu.index = 0
        self.show([item for item in self.items if self.holds(item)])

    def holds(self, item: Any) -> bool:
        """Whether an item makes sense on the new data too."""
        return item in self.variables

    def _remove(self, position: int) -> None:
        self.show(self.items[:position] + self.items[position + 1 :])


class SeveralValues(Several):
    """Like Several, but the menu holds values that the panel gives it, and not variables."""

    def offer(self, variables: Variables) -> None:
        pass

    def change(self, values: Iterable[Any]) -> None:
        """Offer these values, and those that are chosen."""
        super().offer(dict.fromkeys([*self.items, *values], ()))


class Pairs(Several):
    """Like Several, but each item is a variable and something said of it, picked from a second menu."""

    link, second_label = "=", "state"

    def picker(self) -> Any:
        self.seconds: dict[str, Any] = {}
        self.second = ui.Dropdown(description=f"{self.label}: {self.second_label}", options=["…"])
        when_picked(self.second, lambda label: self._pick(self.seconds[label]))
        self.menu.observe(lambda _: self._fill_second(), "value")
        return ui.HBox([self.menu, ui.Label(self.link, layout={"flex": "none", "align_self": "center"}), self.second])

    def partners(self, variable: Any) -> Iterable[Any]:
        return self.variables[variable]

    def describe(self, item: Any) -> str:
        return f"{item[0]} {self.link} {item[1]}"

    def holds(self, item: Any) -> bool:
        return item[0] in self.variables and item[1] in list(self.partners(item[0]))

    def _fill_second(self) -> None:
        self.seconds = labelled(self.partners(self.options[self.menu.value])) if self.menu.index else {}
        self.second.index = None
        self.second.options = ["…", *self.seconds]
        self.second.index = 0

    def _pick(self, second: Any) -> None:
        self.add((self.options[self.menu.value], second))


class Edges(Pairs):
    link, second_label = "→", "child"

    def partners(self, variable: Any) -> Iterable[Any]:
        return [other for other in self.variables if other != variable]


class Findings(Pairs):
    """A dict from variable to state."""

    def add(self, item: Any) -> None:
        self.items = [other for other in self.items if other[0] != item[0]]
        super().add(item)

    def get(self) -> Any:
        return dict(self.items)

    def set(self, value: Any) -> None:
        self.show(list(dict({} if value is None else value).items()))


class Tiers(Findings):
    """Lists of variables, earliest first."""

    link, second_label = "in tier", "tier"

    def partners(self, variable: Any) -> Iterable[Any]:
        return range(1, 10)

    def get(self) -> Any:
        return [[name for name, its in self.items if its == tier] for tier in sorted({tier for _, tier in self.items})]

    def set(self, value: Any) -> None:
        self.show([(name, tier) for tier, names in enumerate(value or (), 1) for name in names])


class Cuts(Findings):
    """A dict from column to its cut points, which are typed."""

    link = "at"

    def picker(self) -> Any:
        points = ui.Text(description=f"{self.label}: numbers", continuous_update=False, placeholder="14; 60 and Enter")

        def pick(_: object) -> None:
            if self.menu.index and points.value:
                typed, points.value = points.value, ""
                self._pick(cut_points(typed))

        points.observe(pick, "value")
        self.menu.observe(pick, "value")
        return ui.HBox([self.menu, points])

    def holds(self, item: Any) -> bool:
        return item[0] in self.variables
