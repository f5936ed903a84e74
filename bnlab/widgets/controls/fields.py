"""The fields of a panel. Each gives one argument of the function that the panel calls."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as ui
from markupsafe import Markup

from bnlab.errors import check_choice

Values = Mapping[str, Any]
Variables = Mapping[Any, Sequence[Any]]  # each one's states, where they are known
Applies = Callable[[Values], Any]

MENU_LETTERS = 18  # that fit in a closed menu
DECIMAL_COMMA = re.compile(r"(?!\s*[-+]?[1-9]\d{0,2},\d{3}\s*$)\s*[-+]?\d*,\d+\s*")  # "1,000" may be a thousand


def always(_: Values) -> bool:
    return True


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


def number(text: str) -> Any:
    """The number that was typed. Anything else stays text, for the function that gets it to refuse in its own words.

    >>> number("12"), number("0,5"), number("0,125"), number("1,000"), number(" ")
    (12, 0.5, 0.125, '1,000', None)
    """
    if DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text.strip() or None


def set_visible(widget: Any, is_visible: object) -> None:
    widget.layout.display = None if is_visible else "none"


class Command(ui.Button):
    """A button that calls `action`. A panel enables it only while `when()` holds."""

    def __init__(
        self, label: str, action: Callable[[], object], when: Callable[[], object] = lambda: True, **style: Any
    ) -> None:
        super().__init__(description=label, **style)
        self.when = when
        self.on_click(lambda _: action())


class Field:
    """A label, a control and a line of help. Its value is None, or empty, while it is left at the default.

    It is shown, and its argument is passed, only if `when` holds for the values of all the fields.
    """

    width = "narrow"

    def __init__(self, name: str, label: str, help: str, when: Applies = always) -> None:
        self.name = name
        self.label = label
        self.when = when
        self.on_edit: Callable[[], None] = lambda: None
        self._caption = ui.HTML()  # the label and the help in one widget, since a page is slow to make each
        self.control = self.build()
        self.explain(help)
        classes = ["bnlab-field", f"bnlab-{name}", self.width]
        self.box = ui.VBox([self.control, self._caption], _dom_classes=classes)

    def build(self) -> Any:
        raise NotImplementedError

    def get(self) -> Any:
        return self.control.value

    def set(self, value: Any) -> None:
        self.control.value = value

    def text(self) -> str:
        """Its value as the user sees it."""
        return str(self.control.value or "default")

    def memo(self) -> Any:
        """All that the user has put in it, for `recall`."""
        return self.get()

    def recall(self, memo: Any) -> None:
        """Go back to a memo, or with None to the start."""
        self.set(memo)

    def offer(self, variables: Variables) -> None:
        """Take note of new data."""

    def explain(self, help: str) -> None:
        self._caption.value = Markup("<b>{}</b><small>{}</small>").format(self.label, help)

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


class NumberList(Words):
    """Whole numbers, or the word "none" for no number at all."""

    placeholder = "2, 57 or none"

    def get(self) -> Any:
        words = self.control.value.replace(",", " ").replace(";", " ").split()
        return tuple(number(word) for word in words if word.lower() != "none") if words else None

    def set(self, value: Any) -> None:
        super().set(None if value is None else ", ".join(map(str, value)) or "none")


class Choice(Field):
    """One of some values, given by their labels. The first is chosen at the start. Each may have its own help.

    A choice that leaves the menu is not forgotten: it is chosen again when it comes back.
    """

    def __init__(self, name: str, label: str, options: Values, help: str | Values, when: Applies = always) -> None:
        self.options = dict(options)
        self._help = help
        self._wanted = next(iter(options.values()))
        self._is_changing = False
        super().__init__(name, label, self._explanation(next(iter(options))), when)

    def build(self) -> Any:
        menu = ui.Dropdown(description=self.label, options=list(self.options))
        menu.observe(lambda _: None if self._is_changing else self.recall(self.get()), "value")
        return menu

    def get(self) -> Any:
        return self.options.get(self.control.value)

    def set(self, value: Any) -> None:
        if callable(value) and value not in self.options.values():  # an operator of the user's own
            self.change(self.options | {getattr(value, "__name__", "your own"): value})
        meanings = self.options | {its: its for its in self.options.values()}
        self.recall(meanings[check_choice(self.name, value, meanings)])

    def memo(self) -> Any:
        return self._wanted

    def recall(self, memo: Any) -> None:
        self._wanted = memo
        self.change(self.options)
        self.on_edit()

    def change(self, options: Values) -> None:
        """Offer these values."""
        self.options = dict(options)
        self._is_changing = True
        chosen = next((label for label, value in options.items() if value == self._wanted), next(iter(options)))
        if self.control.options != tuple(options):
            self.control.options = list(options)
        self.control.value = chosen
        self._is_changing = False
        self.explain(self._explanation(chosen))

    def _explanation(self, label: str) -> str:
        return self._help if isinstance(self._help, str) else self._help[label]


class VariableChoice(Choice):
    """One variable, or none. A name that is too long for the menu stands under it in full."""

    def __init__(self, name: str, label: str, help: str, when: Applies = always) -> None:
        super().__init__(name, label, {"–": None}, help, when)

    def offer(self, variables: Variables) -> None:
        self.change({"–": None} | labelled(variables))

    def _explanation(self, label: str) -> str:
        return label if len(label) > MENU_LETTERS else super()._explanation(label)
