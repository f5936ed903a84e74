"""Keywords are declared once, and shown by every function that passes them on, so `learn?` and Tab list them all."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from bnlab.errors import check_choice

Function = TypeVar("Function", bound=Callable[..., Any])

ENTRY = re.compile(r"^(\w[\w, ]*) : .*\n(?:    .*\n)+", re.MULTILINE)  # of numpydoc: names, a type, a description


def passes_keywords_to(target: Callable[..., Any]) -> Callable[[Function], Function]:
    """Show the target's keywords in place of a function's `**` argument, and refuse any others by name.

    Their documentation takes the place of a line such as `**settings` in the docstring. On a class, this applies to
    its `__init__`.
    """

    def decorate(thing: Any) -> Any:
        function = vars(thing)["__init__"] if isinstance(thing, type) else thing
        signature = inspect.signature(function)
        *own, stars = signature.parameters.values()
        passed = {
            name: keyword
            for name, keyword in inspect.signature(target).parameters.items()
            if keyword.kind == keyword.KEYWORD_ONLY and name not in signature.parameters
        }
        if thing.__doc__:
            entries = ENTRY.finditer(f"{inspect.getdoc(target)}\n")
            text = "".join(entry[0] for entry in entries if passed.keys() & entry[1].split(", "))
            thing.__doc__ = inspect.cleandoc(thing.__doc__).replace(f"\n**{stars.name}\n", f"\n{text}")

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords:
                check_choice("argument", name, [*(keyword.name for keyword in own), *passed])
            return function(*arguments, **keywords)

        checked.__signature__ = signature.replace(parameters=[*own, *passed.values()])  # type: ignore[attr-defined]
        if not isinstance(thing, type):
            return checked
        thing.__init__ = checked  # type: ignore[misc]
        return thing

    return decorate
