"""The report notebook is run by papermill, and turned into one page by nbconvert."""

import base64
import gzip
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from bnlab.course import NOTEBOOKS
from bnlab.errors import InputError, recording
from bnlab.files import write_file
from bnlab.report.study import read_study

TEMPLATE = Path(__file__).with_name("page.html")


def write_report(file: Path, output: Path, parameters: dict[str, Any], startup: str = "") -> None:
    """Write the report on a file. `parameters` are the notebook's. An old report stays until the new one is whole."""
    _check_output(file, output)
    with recording():  # the notebook will give the warnings
        # This reads the file a second time, and in return bad input is refused before a kernel has started.
        study = read_study(file, **parameters)
    notebook = run_notebook({"file": str(file.absolute()), **parameters}, startup)
    write_file(output, as_page(notebook, study.question))


def _check_output(file: Path, output: Path) -> None:
    if not os.access(output.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot save to {str(output)!r}: its folder does not exist, or is read-only.")
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise InputError(f"The report is a web page. Give it a name that ends in .html, not {str(output)!r}.")
    if output.exists() and os.access(file, os.R_OK) and output.samefile(file):
        raise InputError(f"The report would replace its own table, {str(file)!r}. Give it another name.")


class OwnKernel(AsyncKernelManager):
    """Finds none of the user's kernelspecs, and so starts the kernel of this interpreter."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        self.transport_encryption = "auto"  # or a recent ipykernel warns that it talks in plain text


def run_notebook(parameters: dict[str, Any], startup: str = "") -> nbformat.NotebookNode:
    """The report notebook, run with these parameters after the code `startup`. Its warnings go to stderr."""
    import papermill

    # In an empty folder, no script or IPython profile of the user's can get in the way.
    with TemporaryDirectory() as folder:
        try:
            return papermill.execute_notebook(
                nbformat.read(NOTEBOOKS / "report.ipynb", as_version=4),
                None,
                parameters,
                kernel_name=NATIVE_KERNEL_NAME,
                kernel_manager_class=OwnKernel,
                extra_arguments=[
                    f"--ipython-dir={folder}",
                    "--log-level=CRITICAL",
                    f"--IPKernelApp.code_to_run={startup}",
                ],
                resources={"metadata": {"path": folder}},
                progress_bar={"disable": None, "leave": False},  # only in a terminal
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename.endswith("InputError"):
                raise InputError(error.evalue) from None
            raise


def as_page(notebook: nbformat.NotebookNode, title: str) -> str:
    """The notebook's text and results, without its code, as a page that holds all that it needs."""
    from nbconvert import HTMLExporter
    from plotly.offline import get_plotlyjs

    exporter = HTMLExporter(raw_template=TEMPLATE.read_text(encoding="utf-8"), exclude_anchor_links=True)
    packed = base64.b64encode(gzip.compress(get_plotlyjs().encode(), 6, mtime=0)).decode()
    return exporter.from_notebook_node(notebook, {"title": title, "packed_plotly": packed})[0]
