import ast
import inspect
import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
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
    **dict.fromkeys(["data", "regression", "inference"], DATA),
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


def test_no_folder_has_over_16_files():
    folders = Counter(path.parent for path in PACKAGE.rglob("*.*") if path.parent.name != "__pycache__")
    assert {folder.name: count for folder, count in folders.items() if count > 16} == {}


def test_a_class_or_a_constant_has_one_meaning():
    places = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            targets = [*getattr(node, "targets", ()), *([node.target] if isinstance(node, ast.AnnAssign) else ())]
            names = [part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name)]
            for name in [node.name] if isinstance(node, ast.ClassDef) else names:
                if name.lstrip("_")[:1].isupper():
                    places[name].append(str(path.relative_to(PACKAGE)))
    assert "Network" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_everything_runs_without_the_compiler_and_gives_the_same_answers():
    """So a debugger can step into any line. An overflow, which compiled code hides, is an error here."""
    script = """
import warnings, bnlab
from bnlab.structure.search import LEARNERS, is_ga
warnings.simplefilter("error", RuntimeWarning)
table = bnlab.datasets.titanic()[::12]
quick = {"generations": 1, "population": 4, "n_jobs": 1}
for method in LEARNERS:
    order = list(table) if method == "k2" else None
    print(bnlab.learn(table.dropna(), method, order=order, **quick if is_ga(method) else {}).edges)
for score in "trend", "sparse", "k2", "bdeu":
    print(round(bnlab.learn(table.dropna(), score=score, **quick).fitness, 6))
print(bnlab.fit(table, [("class", "age")]).predict(table[:2], "age").round(6).tolist())
for method in "selective", "ch-ga", "mb-ga", "rmb-ga", "tan":
    model = bnlab.BNClassifier(method, **{} if method == "tan" else quick)
    print(model.fit(table[["sex", "class"]], table["survived"]).predict_proba(table[["sex", "class"]][:1]).round(6))
asia, seen = bnlab.datasets.network("asia"), {"dysp": "yes"}
print(asia.marginals(seen)["lung"].round(9), asia.most_probable(seen), asia.sample(3, evidence=seen))
print(asia.query("lung", seen, method="likelihood_weighting", samples=100).round(9))
print(bnlab.extract_rules(asia, "dysp", **quick).chains())
print(bnlab.extract_rules(asia, "dysp", method="paper", **quick).chains(method="paper"))
print(len(bnlab.all_rules(bnlab.datasets.network("cancer"), "Cancer")))
"""
    assert python(script, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}).stdout == python(script).stdout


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
        assert f"   {name}\n" in manual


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
