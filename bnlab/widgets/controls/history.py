"""Undo and Redo."""

from collections import deque
from collections.abc import Callable
from typing import Any

MAX_STEPS = 100

Memo = dict[str, Any]  # all that a user has put into a panel, by name


class History:
    """The memos of a panel: before each of the user's steps, at present, and after the steps that were undone.

    >>> history = History()
    >>> history.note({"seed": 1}, is_step=False)
    >>> history.note({"seed": 2}, is_step=True)
    >>> history.back(), history.forward()
    ({'seed': 1}, {'seed': 2})
    """

    def __init__(self) -> None:
        self.past: deque[Memo] = deque(maxlen=MAX_STEPS)
        self.present: Memo = {}
        self.future: deque[Memo] = deque()

    def note(self, memo: Memo, is_step: bool) -> None:
        """Take note of the present. Only a step can be undone: any other change counts as part of the last one."""
        if memo == self.present:
            return
        if is_step:
            self.past.append(self.present)
            self.future.clear()
        elif self.past and self.past[-1] == memo:  # the panel has refused the last step
            self.past.pop()
        self.present = memo

    def back(self) -> Memo:
        self.future.append(self.present)
        self.present = self.past.pop()
        return self.present

    def forward(self) -> Memo:
        self.past.append(self.present)
        self.present = self.future.pop()
        return self.present

    def forget(self, is_too_old: Callable[[Memo], bool]) -> None:
        """Let go of the past, up to the last memo that is too old."""
        while any(map(is_too_old, self.past)):
            self.past.popleft()
