import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import pytest

import bnlab
from bnlab.cli import main
from bnlab.course import NOTEBOOKS, START
from bnlab.report import export

ROOT = Path(__file__).parents[1]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with a table and an old report."""
    monkeypatch.chdir(tmp_path)
    table = bnlab.datasets.melanoma().assign(same="x", name=[f"patient {i}" for i in range(205)])
    table.to_csv("m.csv", index=False)
    Path("vague.csv").write_text("seen,ill\n01/02/2024,y\n03/04/2024,n\n")
    Path("m-report.html").write_text("old")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("n.csv --target died", "no such file. Did you mean 'm.csv'"),
        ("m.csv", "Give a target, or a time"),
        ("m.csv --target dead", "no column 'dead'"),
        ("m.csv --target died --drop ulcr", "Did you mean 'ulcer'"),
        ("m.csv --target died --drop died", "cannot be dropped"),
        ("m.csv --target died --drop years sex age thickness ulcer same", "No column is left"),
        ("m.csv --target name", "looks like an identifier"),
        ("m.csv --target same", "nothing to predict"),
        ("m.csv --target died --bins 1", "bins must be a whole number"),
        ("m.csv --target died --cuts sex=1", "cannot be cut"),
        ("m.csv --target died --cuts age=old", "cut points of 'age'"),
        ("m.csv --target died --seed -1", "seed must be"),
        ("m.csv --time years --event died", "Give the horizon too"),
        ("m.csv --time years --event died --horizon 99", "past the last follow-up"),
        ("m.csv --time years --event sex --horizon 5", "'sex' holds .* Pass --death 'female' or --death 'male'"),
        ("m.csv --time years --event died --death 2 --horizon 5", "cannot mean a death"),
        ("m.csv --time years --event sex --death male --horizon 99", "past the last follow-up"),
        ("m.csv --target sex --time years --event died --horizon 5", "not both"),
        ("m.csv --target died -o m.csv", "ends in .html"),
        ("m-report.html --target died -o ./m-report.html", "would replace its own table"),
        ("m.csv --target died -o nowhere/r.html", "folder does not exist"),
        ("vague.csv --target ill", "Pass --dayfirst or --no-dayfirst; or --text 'seen'"),
        ("vague.csv --target ill --dayfirst", "too few to test on"),
    ],
)
def test_bad_input_is_refused_before_a_kernel_starts_and_harms_no_file(folder, monkeypatch, arguments, message):
    monkeypatch.setattr(export, "run_notebook", lambda _: pytest.fail("A kernel was started."))
    before = contents(folder)
    with pytest.raises(SystemExit, match=message):
        main(["report", *arguments.split()])
    assert contents(folder) == before


def test_bad_input_ends_the_process_with_one_line_and_a_code(folder):
    done = subprocess.run([sys.executable, "-m", "bnlab", "report", "n.csv"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "bnlab: n.csv: There is no such file. Did you mean 'm.csv'?\n"


def test_a_warning_from_the_notebook_advises_an_option(folder, monkeypatch, capsys):
    monkeypatch.setattr(export, "write_report", lambda *_: sys.stderr.write("If it is missing, pass gaps=[-99]."))
    main(["report", "m.csv", "--target", "died"])
    assert capsys.readouterr().err == "If it is missing, pass --gaps -99."


def test_an_error_inside_the_notebook_keeps_its_message(folder):
    with pytest.raises(bnlab.InputError, match="There is no column 'dead'"):
        export.run_notebook({"file": str(folder / "m.csv"), "target": "dead"})


def test_the_course_is_copied_whole_and_never_over_an_edit(tmp_path, capsys):
    course = tmp_path / "my course"
    main(["course", str(course), "--no-open"])
    names = {path.relative_to(course) for path in contents(course)}
    assert {Path(START), Path("report.ipynb")} < names
    assert any(name.parts[0] == "solutions" for name in names)
    assert all((course / name).read_bytes() == (NOTEBOOKS / name).read_bytes() for name in names)

    (course / START).write_text("my answers")
    (course / "report.ipynb").unlink()
    main(["course", str(course), "--no-open"])
    assert (course / START).read_text() == "my answers"
    assert (course / "report.ipynb").exists()
    assert f"New files: 1.\nKept as you left them: {START}." in capsys.readouterr().out


def test_a_file_is_no_folder_for_the_course(folder):
    before = contents(folder)
    with pytest.raises(SystemExit, match="Choose another folder"):
        main(["course", "m.csv", "--no-open"])
    assert contents(folder) == before


def test_the_course_opens_on_the_start_notebook(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = {"ip": "127.0.0.1", "port": port, "port_retries": 0, "allow_root": True, "open_browser": False}
    settings = {"ServerApp": server, "LabApp": {"open_browser": False}, "IdentityProvider": {"token": "test"}}
    (tmp_path / "jupyter_server_config.json").write_text(json.dumps(settings))
    homes = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"], str(tmp_path))
    lab = subprocess.Popen([sys.executable, "-m", "bnlab", "course"], cwd=tmp_path, env=os.environ | homes)
    try:
        served = None
        for _ in range(600):
            assert lab.poll() is None
            try:
                address = f"http://127.0.0.1:{port}/api/contents/{START}?token=test&content=0"
                served = json.load(build_opener(ProxyHandler({})).open(address))
                break
            except URLError:
                time.sleep(0.1)
        assert served["type"] == "notebook"
        (opened,) = tmp_path.glob("jpserver-file-to-run-*.html")  # the page that a browser is sent to
        assert f"/lab/tree/{START}" in opened.read_text()
    finally:
        lab.terminate()
        lab.wait()


def test_binder_warms_every_kernel():
    done = subprocess.run([sys.executable, ROOT / "binder" / "warm.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    written = sum(path.read_text("utf-8").count("\n@kernel\n") for path in (ROOT / "bnlab").rglob("*.py"))
    assert done.stdout == f"All {written} kernels are compiled, and all five panels finish.\n"


def test_binder_opens_the_start_notebook():
    workspace = json.loads((ROOT / "binder" / "workspace.json").read_text())["data"]
    current = workspace["layout-restorer:data"]["main"]["current"]
    assert (ROOT / workspace[current]["data"]["path"]).samefile(NOTEBOOKS / START)
