"""The declared bounds, against the versions that hosted notebooks come with."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
COLAB = {  # what its kernel has loaded before the first cell, or its own package pins
    **{"ipython": "7.34.0", "ipykernel": "6.17.1", "jupyter-client": "7.4.9", "traitlets": "5.7.1"},
    **{"pandas": "2.2.3", "numpy": "2.1.3", "requests": "2.32.4"},
}


def allows(requirements, name, version, system="linux"):
    machine = {"sys_platform": system, "platform_machine": "x86_64"}
    own = [found for found in map(Requirement, requirements) if found.name == name]
    return all(version in found.specifier for found in own if not found.marker or found.marker.evaluate(machine))


@pytest.mark.parametrize("name", COLAB)
def test_the_install_leaves_what_colab_runs_on(name):
    assert allows(PROJECT["dependencies"], name, COLAB[name])


def test_an_intel_mac_gets_the_last_numba_that_has_a_wheel_there():
    assert allows(PROJECT["dependencies"], "numba", "0.62.1", "darwin")
    assert not allows(PROJECT["dependencies"], "numba", "0.63.0", "darwin")
    assert allows(PROJECT["dependencies"], "numba", "0.63.0")


def test_versions_that_are_known_to_fail_are_ruled_out():
    binder = [line for line in (ROOT / "binder" / "requirements.txt").read_text().splitlines() if line[0].isalpha()]
    assert not allows(binder, "requests", "2.32.5")
    assert not allows(PROJECT["dependencies"], "ipykernel", "7.0.1")
    assert not allows(PROJECT["optional-dependencies"]["dask"], "dask", "2025.11.0")
