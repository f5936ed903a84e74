"""The commands `bnlab course` and `bnlab report`."""

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any, TextIO, cast

from bnlab import __version__
from bnlab.course import START, copy_course
from bnlab.errors import InputError, listing

READING = ("sheet", "header_line", "sep", "encoding", "decimal", "dayfirst", "gaps", "text")  # read_table's arguments
ADVICE = re.compile(rf"\b({'|'.join(READING)}|death|bins)=(\[[^][]*\]|'[^']*'|-?\w+(?:\.\d+)?)?")  # as in gaps=[-99]


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends it with a message and a non-zero code."""
    arguments = vars(_parser().parse_args(argv))
    try:
        arguments.pop("command")(**arguments)
    except InputError as error:
        sys.exit(f"bnlab: {_with_options(str(error))}")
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
            LabApp.launch_instance([str((folder / START).absolute()), *["--allow-root"] * allow_root])


def report(file: Path, output: Path | None = None, **parameters: Any) -> None:
    """Analyse a table, and write the findings as one HTML file that works offline."""
    from bnlab.report.export import write_report

    output = output or Path(f"{Path(file.name.removesuffix('.gz')).stem}-report.html")
    reading = {name: parameters.pop(name) for name in READING if name in parameters}
    parameters |= {"cuts": dict(parameters.get("cuts", ())), "reading": reading}
    with redirect_stderr(cast(TextIO, _Reworded(sys.stderr))):
        write_report(file.expanduser(), output.expanduser(), parameters)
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
    add("--time", metavar="COLUMN", help="how long each patient was followed")
    add("--event", metavar="COLUMN", help="how that ended: in death, or with the patient alive")
    add("--death", metavar="VALUE", help="the event's values that mean a death; by default 1 or True", **several)
    add("--horizon", type=float, metavar="NUMBER", help="survival to when, in the unit of the time")

    add = parser.add_argument_group("the analysis").add_argument
    add("--drop", metavar="COLUMN", help="columns to leave out, such as those that give the answer away", **several)
    add("--bins", type=int, metavar="N", help="intervals for each column of numbers; by default bnlab chooses")
    add("--cuts", type=_cut_points, metavar="COLUMN=POINTS", help="your own intervals, as in age=40,60", **several)
    add("--no-outcome", dest="outcome", action="store_false", help="let arrows leave the target, as for a diagnosis")
    add("--seed", type=int, metavar="N", help="by default 0")

    add = parser.add_argument_group("reading the file, where it leaves something open").add_argument
    add("--sheet", metavar="NAME", help="by default the largest")
    add("--header-line", type=int, metavar="N", help="the line that names the columns, or 0 if none does")
    add("--sep", type=lambda text: text.replace(r"\t", "\t"), metavar="CHARACTER", help=r"the separator; \t is a tab")
    add("--encoding", metavar="NAME", help="such as cp1252")
    add("--decimal", metavar="MARK", help="'.' or ','")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether 01/02/2024 is in February")
    add("--gaps", metavar="VALUE", help="more spellings of a missing value, such as -99", **several)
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


def _with_options(message: str) -> str:
    """The message with this command's options in place of the Python arguments that it advises.

    >>> _with_options("Pass gaps=[-99, 'no answer'], header_line=2, sep= or dayfirst=False.")
    "Pass --gaps -99 'no answer', --header-line 2, --sep or --no-dayfirst."
    """

    def option(advice: re.Match[str]) -> str:
        name, value = advice[1].replace("_", "-"), advice[2] or ""
        if name == "dayfirst":
            return "--no-dayfirst" if value == "False" else "--dayfirst"
        return " ".join([f"--{name}", *re.findall(r"'[^']*'|[^][, ]+", value)])

    return ADVICE.sub(option, message)


class _Reworded:
    """A stream that puts options in place of arguments. The notebook's warnings arrive as text from its kernel."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(_with_options(text).replace("bnlab:0: InputWarning:", "bnlab:"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
