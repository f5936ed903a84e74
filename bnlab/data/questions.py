"""What the input leaves open, in a form that a panel can turn into a control."""

from typing import Any, NamedTuple

from bnlab.errors import InputError, InputWarning, warn


class Question(NamedTuple):
    """Something that only the user can settle. An error or a warning carries it as `.question`.

    >>> Question("The day may come first.", "dayfirst", (True, False)).error()
    InputError('The day may come first. Pass dayfirst=True or dayfirst=False.')
    """

    problem: str  # whole sentences that name no argument
    argument: str  # the argument that answers it
    choices: tuple[Any, ...] = ()  # the values to offer, if they are known

    def error(self, advice: str = "") -> InputError:
        """The error to raise. By default its advice is to pass one of the choices."""
        return self._attached(InputError, advice)

    def warn(self, advice: str = "") -> None:
        """Give the warning. By default its advice is to pass one of the choices."""
        warn(self._attached(InputWarning, advice))

    def _attached(self, kind: type[Exception], advice: str) -> Any:
        answers = " or ".join(f"{self.argument}={choice!r}" for choice in self.choices[:6])
        exception: Any = kind(f"{self.problem} {advice or f'Pass {answers}.'}")
        exception.question = self
        return exception
