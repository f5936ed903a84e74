import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import papermill
import pytest

import bnlab
from bnlab.cli import KERNEL_STARTUP, main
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
        ("m.csv --target died --bins 1", "--bins must be a whole number"),
        ("m.csv --target died --cuts sex=1", "cannot be cut"),
        ("m.csv --target died --cuts age=old", "cut points of 'age'"),
        ("m.csv --target died --seed -1", "--seed must be"),
        ("m.csv --time years --event died", "Give the horizon too"),
        ("m.csv --time years --event died --horizon 99", "past the last follow-up"),
        ("m.csv --time years --event sex --horizon 5", "'sex' holds .* Pass --death 'female' or --death 'male'"),
        ("m.csv --time years --event died --death 2 --horizon 5", "cannot mean a death"),
        ("m.csv --time years --event sex --death male --horizon 99", "past the last follow-up"),
        ("m.csv --target sex --time years --event died --horizon 5", "not both"),
        ("m.csv --target died --tiers age,sx ulcer", "no column 'sx'"),
        ("m.csv --target died --tiers age,sex sex", "'sex' stands twice in --tiers"),
        ("m.csv --target died --effect died", "given for two purposes"),
        ("m.csv --target died --effect name", "cannot be the treatment"),
        ("m.csv --target died --effect same", "same in every row"),
        ("m.csv --target died --effect sex --drop sex", "cannot be dropped"),
        ("m.csv --target died --group died", "given for two purposes"),
        ("m.csv --target died --weight sex", "With 'sex' as 'sample_weight': .* A weight is a number"),
        ("m.csv --target died -o m.csv", "ends in .html"),
        ("m-report.html --target died -o ./m-report.html", "would replace its own table"),
        ("m.csv --target died -o nowhere/r.html", "folder does not exist"),
        ("vague.csv --target ill", "Pass --dayfirst or --no-dayfirst; or --text 'seen'"),
        ("vague.csv --target ill --dayfirst", "too few to test on"),
    ],
)
def test_bad_input_is_refused_before_a_kernel_starts_and_harms_no_file(folder, monkeypatch, arguments, message):
    monkeypatch.setattr(export, "run_notebook", lambda *_: pytest.fail("A kernel was started."))
    before = contents(folder)
    with pytest.raises(SystemExit, match=message):
        main(["report", *arguments.split()])
    assert contents(folder) == before


def test_bad_input_ends_the_process_with_one_line_and_a_code(folder):
    done = subprocess.run([sys.executable, "-m", "bnlab", "report", "n.csv"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "bnlab: n.csv: There is no such file. Did you mean 'm.csv'?\n"


def test_warnings_and_errors_from_the_kernel_advise_options(folder, capsys):
    Path("c.csv").write_text("age,ill\n" + "".join(f"{k % 50 + 20 if k % 9 else -99},{k % 2}\n" for k in range(90)))
    parameters = {"file": str(folder / "c.csv"), "target": "ill", "tiers": ["ill", "age"], "effect": "age"}
    with pytest.raises(bnlab.InputError, match="'age' comes after the target in --tiers"):
        export.run_notebook(parameters, KERNEL_STARTUP)
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith("bnlab: In column 'age'")
    assert warning.endswith("--gaps -99.")


def test_each_option_reaches_the_notebook_as_one_of_its_parameters(folder, monkeypatch):
    passed = {}
    monkeypatch.setattr(export, "write_report", lambda file, output, parameters, startup: passed.update(parameters))
    options = "--time t --event e --death 2 --alive 1 --horizon 5 --unit days --event-name relapse --effect x --group g"
    options += " --weight w --count c --drop d --tiers a,b x --bins 3 --cuts a=1 --no-outcome --show-rare --seed 1"
    main(["report", "m.csv", *options.split(), "--skip-lines", "2", "--replace", "crp", "<1", "0.5"])
    assert passed.keys() == papermill.inspect_notebook(NOTEBOOKS / "report.ipynb").keys() - {"file"}
    assert passed["reading"] == {"skip_lines": [2], "replace": {"crp": {"<1": "0.5"}}}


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
