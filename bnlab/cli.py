"""The commands `bnlab course` and `bnlab report`."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bnlab import __version__
from bnlab.course import START, copy_course
from bnlab.errors import Argument, InputError, InputProblem, listing

# The arguments of `read_table`
READING = ("sheet", "header_line", "skip_lines", "sep", "encoding", "decimal", "dayfirst", "gaps", "replace", "text")
OPTIONS = {  # for the arguments and reserved columns that a message may name
    **{name: f"--{name.replace('_', '-')}" for name in READING},
    **{
        name: f"--{name}"
        for name in ("target", "time", "event", "horizon", "death", "alive", "unit", "effect", "tiers")
    },
    **{name: f"--{name}" for name in ("drop", "bins", "cuts", "seed", "group", "weight", "count")},
    **{f"sample_{name}": f"--{name}" for name in ("group", "weight", "count")},
    "event_name": "--event-name",
}
KERNEL_STARTUP = "__import__('bnlab.cli').cli.advise_options(get_ipython())"


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends it with a message and a non-zero code."""
    arguments = vars(_parser().parse_args(argv))
    try:
        arguments.pop("command")(**arguments)
    except InputError as error:
        sys.exit(f"bnlab: {error.message.worded(as_option)}")
    except KeyboardInterrupt:
        sys.exit(130)


def course(folder: Path, no_open: bool, allow_root: bool) -> None:
    """Copy the course into a folder, never over a file that is there, and open it in JupyterLab."""
    folder = folder.expanduser()
    copied, kept = copy_course(folder)
    print(f"The course is in {folder}. New files: {len(copied)}.")
    if kept:
        print(f"Kept as you left them: {listing(kept, 20)}. To get a fresh copy of one, rename it and run this again.")
    if not no_open:
        from jupyterlab.labapp import LabApp

        from bnlab.warming import in_background, use_everything

        with in_background(use_everything):
            options = ["--allow-root"] if allow_root else []
            LabApp.launch_instance([str((folder / START).absolute()), *options])


def report(file: Path, output: Path | None = None, **parameters: Any) -> None:
    """Analyse a table, and write the findings as one HTML file that works offline."""
    from bnlab.report.export import write_report

    output = output or Path(f"{Path(file.name.removesuffix('.gz')).stem}-report.html")
    reading = {name: parameters.pop(name) for name in READING if name in parameters}
    if "replace" in reading:
        reading["replace"] = _by_column(reading["replace"])
    parameters |= {"cuts": dict(parameters.get("cuts", ())), "reading": reading}
    write_report(file.expanduser(), output.expanduser(), parameters, startup=KERNEL_STARTUP)
    print(f"The report is in {output}.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bnlab", description="Bayesian networks, learned by genetic algorithm.")
    parser.add_argument("--version", action="version", version=f"bnlab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="{course,report}")

    one = commands.add_parser("course", help=course.__doc__, description=course.__doc__)
    one.set_defaults(command=course)
    one.add_argument("folder", nargs="?", type=Path, default="bnlab-course", help="by default bnlab-course")
    one.add_argument("--no-open", action="store_true", help="only copy the notebooks")
    one.add_argument("--allow-root", action="store_true", help="let JupyterLab run as root, as in a container")

    # An option that is not given is not passed on, so the defaults are the notebook's.
    one = commands.add_parser(
        "report", help=report.__doc__, description=report.__doc__, argument_default=argparse.SUPPRESS
    )
    one.set_defaults(command=report, target=None)
    _add_report_options(one)
    return parser


def _add_report_options(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    parser.add_argument("file", type=Path, help="a table: CSV, Excel, ARFF, Stata, SPSS or Parquet")
    parser.add_argument("-o", "--output", type=Path, help="by default NAME-report.html in the current folder")

    add = parser.add_argument_group("the question: a target; or a time, an event and a horizon").add_argument
    add("--target", metavar="COLUMN", help="the column to predict and explain")
    add("--time", metavar="COLUMN", help="how long each case was followed")
    add("--event", metavar="COLUMN", help="how that ended: with the event, such as a death, or without it")
    add("--death", metavar="VALUE", help="the values that mean the event; by default 1 or True", **several)
    add("--alive", metavar="VALUE", help="values that read like the event, but do not mean it", **several)
    add("--horizon", type=float, metavar="NUMBER", help="survival to when, in the unit of the time")
    add("--unit", metavar="WORD", help="of the time, such as days, if the name of its column does not tell")
    add("--event-name", metavar="WORDS", help="what the event is, such as death or relapse; by default its column")
    add("--effect", metavar="COLUMN", help="add a section on this column's effect, adjusted beside crude")

    add = parser.add_argument_group("what a row stands for").add_argument
    add("--group", metavar="COLUMN", help="rows with one value here belong to one person, or other unit")
    add("--weight", metavar="COLUMN", help="how much the row matters beside the others, as in a survey")
    add("--count", metavar="COLUMN", help="how many separate cases the row stands for")

    add = parser.add_argument_group("the analysis").add_argument
    add("--drop", metavar="COLUMN", help="columns to leave out, such as those that give the answer away", **several)
    add("--tiers", metavar="COLUMNS", help="what comes first, as in age,sex drug: no arrow goes back", **several)
    add("--bins", type=int, metavar="N", help="intervals for each column of numbers; by default bnlab chooses")
    add("--cuts", type=_cut_points, metavar="COLUMN=POINTS", help="your own intervals, as in age=40,60", **several)
    add("--no-outcome", dest="outcome", action="store_false", help="let arrows leave the target, as for a diagnosis")
    add("--show-rare", action="store_true", help="name the text values that fewer than five rows hold")
    add("--seed", type=int, metavar="N", help="by default 0")

    add = parser.add_argument_group("reading the file, where it leaves something open").add_argument
    add("--sheet", metavar="NAME", help="by default the largest")
    add("--header-line", type=int, metavar="N", help="the line that names the columns, or 0 if none does")
    add("--skip-lines", type=int, nargs="*", action="extend", metavar="N", help="the only lines that are no cases")
    add("--sep", type=lambda text: text.replace(r"\t", "\t"), metavar="CHARACTER", help=r"the separator; \t is a tab")
    add("--encoding", metavar="NAME", help="such as cp1252")
    add("--decimal", metavar="MARK", help="'.' or ','")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether 01/02/2024 is in February")
    add("--gaps", metavar="VALUE", help="more spellings of a missing value, such as -99", **several)
    add("--replace", nargs=3, action="append", metavar=("COLUMN", "CELL", "VALUE"), help="read a cell as a value")
    add("--text", metavar="COLUMN", help="columns to keep as they are written", **several)


def _cut_points(text: str) -> tuple[str, list[str]]:
    """A column and its cut points. They stay text, since the column decides whether they are numbers or dates.

    >>> _cut_points("age=40,60")
    ('age', ['40', '60'])
    """
    column, _, points = text.rpartition("=")
    if not column:
        raise argparse.ArgumentTypeError(f"expected a column and its cut points, as in age=40,60, not {text!r}")
    return column, [point.strip() for point in points.split(",")]


def _by_column(replacements: list[list[str]]) -> dict[str, dict[str, str]]:
    """The options --replace, as the argument of `read_table`.

    >>> _by_column([["crp", "<0.1", "0.05"], ["crp", "neg", "0"]])
    {'crp': {'<0.1': '0.05', 'neg': '0'}}
    """
    by_column: dict[str, dict[str, str]] = {}
    for column, cell, value in replacements:
        by_column.setdefault(column, {})[cell] = value
    return by_column


def as_option(argument: Argument) -> str:
    """An argument that a message names, as it is typed on the command line.

    >>> for argument in Argument("gaps", [-99, "no answer"]), Argument("sep", ...), Argument("dayfirst", False):
    ...     print(as_option(argument))
    --gaps -99 'no answer'
    --sep
    --no-dayfirst
    """
    if argument.name not in OPTIONS:
        return str(argument)
    option = OPTIONS[argument.name]
    if argument.name == "dayfirst":
        return "--no-dayfirst" if argument.value is False else option
    if not argument.has_value:
        return option
    if argument.name == "replace":
        triples = [(column, *pair) for column, cells in argument.value.items() for pair in cells.items()]
        return " ".join(f"{option} {column!r} {cell!r} {value!r}" for column, cell, value in triples)
    values = argument.value if isinstance(argument.value, list | tuple) else [argument.value]
    return " ".join([option, *map(repr, values)])


def advise_options(shell: Any) -> None:
    """Make the report's kernel advise this command's options. Its errors and warnings reach the command as text."""
    as_python = warnings.formatwarning

    def format_warning(warning: Any, *place: Any) -> str:
        if isinstance(warning, InputProblem):
            return f"bnlab: {warning.message.worded(as_option)}\n"
        return as_python(warning, *place)

    def show_error(shell: Any, kind: type, error: InputError, traceback: Any, tb_offset: Any = None) -> None:
        shell.showtraceback((InputError, InputError(error.message.worded(as_option)), traceback))

    warnings.formatwarning = format_warning  # type: ignore[assignment]
    shell.set_custom_exc((InputError,), show_error)
