import ast
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

import bnlab

PACKAGE = Path(bnlab.__file__).parent
ROOT = Path(__file__).parents[1]
PLAIN = {"blas", "caching", "errors", "files", "keywords", "progress"}
DATA = PLAIN | {"compiling", "data"}
NETWORK = DATA | {"formats", "plots", "regression", "inference", "network"}
SEARCH = NETWORK | {"evolution"}
MAY_IMPORT = {
    **dict.fromkeys(["evolution", "formats", "plots"], PLAIN),
    **dict.fromkeys(["data", "regression"], DATA),
    **dict.fromkeys(["network", "datasets"], NETWORK),
    **dict.fromkeys(["structure", "rules"], SEARCH),
    **dict.fromkeys(["classify", "uncertainty"], SEARCH | {"structure"}),
}


def python(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, **options)


def import_graph():
    """Which module imports which, also inside a function or for type checking alone."""
    paths = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = nx.DiGraph()
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for alias in node.names if isinstance(node, ast.ImportFrom) and node.module.startswith("bnlab") else ():
                whole = f"{node.module}.{alias.name}".removeprefix("bnlab.")
                graph.add_edge(name, whole if whole in paths else node.module.removeprefix("bnlab."))
    return graph


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_follow_the_flow_of_data(folder):
    imported = {b.split(".")[0] for a, b in import_graph().edges if a.split(".")[0] == folder}
    assert imported
    assert imported - {folder} <= MAY_IMPORT[folder]


def test_every_public_function_shows_its_keywords_and_has_an_example():
    for module in (bnlab, bnlab.datasets, bnlab.operators, bnlab.plots):
        for function in filter(inspect.isfunction, (getattr(module, name) for name in module.__all__)):
            assert ">>>" in function.__doc__, function
            assert all(one.kind != one.VAR_KEYWORD for one in inspect.signature(function).parameters.values()), function


def test_no_modules_import_each_other():
    assert not list(nx.simple_cycles(import_graph()))


def test_learning_and_rules_load_no_heavy_library():
    script = """
import sys, bnlab
print(*sys.modules, sep=",")
network = bnlab.learn(bnlab.datasets.titanic(), outcome="survived").network
bnlab.extract_rules(network, "survived")
print(*sys.modules, sep=",")
"""
    on_import, after_use = (set(line.split(",")) for line in python(script).stdout.splitlines())
    assert not on_import & {"numba", "pandas"}
    assert not after_use & {"pgmpy", "sklearn", "plotly", "ipywidgets", "pyvis"}


def test_every_public_name_loads_and_is_documented():
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in bnlab.__all__:
        assert getattr(bnlab, name).__doc__
        assert f"`{name}" in manual


def test_kernels_compile_once_and_say_so_where_the_package_cannot_hold_them(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "bnlab", ignore=shutil.ignore_patterns("__pycache__"))
    for marker in copy.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()  # a file in the folder's place stops even root
    homes = dict.fromkeys(["XDG_CACHE_HOME", "HOME", "LOCALAPPDATA"], str(tmp_path / "home"))
    options = {"cwd": tmp_path, "env": {name: os.environ[name] for name in os.environ if "NUMBA" not in name} | homes}
    script = "import bnlab; bnlab.datasets.network('asia').sample(3)"
    assert "compiling" in python(script, **options).stderr
    assert python(script, **options).stderr == ""


def test_the_readmes_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1], names)
    paths = [[variable for variable, _ in path] for path in names["rules"].chains().table["path"]]
    assert ["sex", "survived"] in paths
    assert [path.name for path in tmp_path.iterdir()] == ["chains.html"]


def test_the_files_and_functions_that_the_architecture_names_exist():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    for name in re.findall(r"`(\w+/\w+\.py)`", page):
        assert (PACKAGE / name).exists() or (ROOT / name).exists(), name
    for function, name in re.findall(r"`(?:\w+\.)?(\w+)` in `(\w+/\w+\.py)`", page):
        assert re.search(rf"(def|class) {function}\b|^{function}\b", (PACKAGE / name).read_text("utf-8"), re.M), (
            function
        )


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
