"""What the input leaves open, in a form that a panel can turn into a control and a report into a note."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from bnlab.errors import Argument, InputError, InputWarning, Message, give_warning


class Question(NamedTuple):
    """Something that only the user can settle. An error or a warning carries it as `.question`.

    >>> Question("The day may come first.", "dayfirst", (True, False)).error()
    InputError('The day may come first. Pass dayfirst=True or dayfirst=False.')
    """

    problem: str  # whole sentences that name no argument
    argument: str  # the argument that answers it
    choices: tuple[Any, ...] = ()  # the values to offer, if they are known

    def error(self, *advice: str | Argument) -> InputError:
        """The error to raise. By default its advice is to pass one of the choices."""
        error = InputError(self.problem, " ", Message(*advice) or self._pass_a_choice())
        error.question = self
        return error

    def _pass_a_choice(self) -> Message:
        first, *others = [Argument(self.argument, choice) for choice in self.choices[:6] or [...]]
        return Message("Pass ", first, *(Message(" or ", other) for other in others), ".")


def remark(
    fact: str, *advice: str | Argument, cells: str = "", argument: str = "", choices: Iterable[Any] = ()
) -> None:
    """Warn of how a table was read. The message is the fact, then the cells that it is about, then the advice.

    The warning's `.fact` is the fact alone, for a report that may quote no cell. If an argument would change the
    reading, the warning has a `.question` too.
    """
    problem = f"{fact}: {cells}." if cells else f"{fact}."
    parts = [problem, " ", *advice] if any(advice) else [problem]
    warning = InputWarning(*parts, fact=f"{fact}.")
    if argument:
        warning.question = Question(problem, argument, tuple(choices))
    give_warning(warning)
