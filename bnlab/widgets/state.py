"""The one state of a lab. Its panels write to it and observe it, and know nothing of each other.

Each result knows what it was computed from. So nothing is ever cleared or marked by hand: a result is on show while
its basis is, and is put aside until that comes back.
"""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from traitlets import HasTraits, Instance

from bnlab.errors import InputWarning
from bnlab.network.model import Network
from bnlab.widgets.editing import Knowledge
from bnlab.widgets.sources import Source


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PanelResult:
    """What a panel has computed, and from what."""

    value: Any  # what the panel's function returned
    basis: "PanelResult | Source"  # the table or the network that it was computed from
    settings: Mapping[str, str] = field(default_factory=dict)  # the fields then, by their labels
    request: Any = None  # what it answers, in a panel that keeps its result up to date by itself
    lines: Sequence[str] = ()  # the code that leads from the basis to the value
    own_lines: Sequence[str] = ()  # further code, which later tabs do not need
    status: str = ""
    warnings: Sequence[InputWarning] = ()
    files: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)

    @property
    def recipe(self) -> tuple[Any, ...]:
        """What decides the value. Every search is seeded, so the same code on the same source gives the same."""
        return self.basis.recipe, *self.lines, *self.own_lines

    @property
    def script(self) -> list[str]:
        """The code from the source on."""
        return [*self.basis.script, *self.lines]

    def is_of(self, basis: "PanelResult | Source | None") -> bool:
        return basis is not None and self.basis.recipe == basis.recipe


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PreparedTable(PanelResult):
    """A table, and how it is read."""

    variables: Sequence[Hashable]
    reading: dict[str, Any] = field(default_factory=dict)  # `bins` and `missing`
    outcome: Hashable = None
    truth: Network | None = None  # that the rows were sampled from


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subject(PanelResult):
    """A network that Query and Rules can ask about: one that was opened, or learned and perhaps edited."""

    network: Network
    outcome: Hashable = None
    cases: pd.DataFrame | None = None  # real rows, to hold its rules against

    @property
    def recipe(self) -> tuple[Any, ...]:
        return *super().recipe, self.network  # the code has only the name of an operator of the user's own


class LabState(HasTraits):
    """All that a lab holds. A panel that stands alone has one of its own."""

    source = Instance(Source, allow_none=True)
    opened = Instance(Subject, allow_none=True)  # the source, if it is a network
    table = Instance(PreparedTable, allow_none=True)
    knowledge = Instance(Knowledge, args=())
    learned = Instance(Subject, allow_none=True)  # with its edits
    bootstraps = Instance(tuple, args=())  # the last few, each of its own network
    answer = Instance(PanelResult, allow_none=True)
    comparison = Instance(PanelResult, allow_none=True)
    rules = Instance(PanelResult, allow_none=True)

    def __init__(self) -> None:
        super().__init__()
        self._turns = threading.RLock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A block that has the state to itself. Observers hear of its changes at its end, all at once.

        Clicks, cells and jobs each come on a thread of their own.
        """
        with self._turns, self.hold_trait_notifications():
            yield

    @property
    def subject(self) -> Subject | None:
        """The learned network; or, while there is none of the present table, the network that was opened."""
        return self.learned if self.learned and self.learned.is_of(self.table) else self.opened

    @property
    def outcome(self) -> Hashable:
        """The variable of that network which the user wants to explain, if there is one."""
        subject = self.subject
        if subject is None:
            return None
        outcome = self.table.outcome if self.table and subject is self.opened else subject.outcome
        return outcome if outcome in subject.network.variables else None

    @property
    def bootstrap(self) -> PanelResult | None:
        """The replicates of that network, if there are any."""
        return next((one for one in reversed(self.bootstraps) if one.is_of(self.subject)), None)

    def open(self, source: Source | None, outcome: Hashable = None) -> None:
        """Take up a new source."""
        self.source = source
        self.opened = None
        if source and source.network:
            network = source.network
            cases = source.given["table"].value if "table" in source.given else None
            self.opened = Subject(
                value=network, basis=source, lines=source.lines, network=network, outcome=outcome, cases=cases
            )
