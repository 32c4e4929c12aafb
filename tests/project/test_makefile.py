"""The Makefile picks a Python on which the pinned libraries install, or says which to get."""

import re
import shutil
import subprocess
import tomllib
from importlib.metadata import distributions

import pytest
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.support import ROOT, program

VERSIONS = re.search(r"^VERSIONS := (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
# It tells its version, and signs the environment that it makes.
PYTHON = """#!/bin/sh
if [ "$1" = -c ]; then echo {version}; exit; fi
mkdir -p .venv/bin && echo {version} > .venv/bin/python
exit {status}
"""


def make_venv(folder, pythons, *variables, without_venv=()):
    """With only these Pythons on the PATH: the version that made .venv or None, and all that make printed."""
    (path := folder / "bin").mkdir()
    for tool in ("mkdir", "rm"):
        (path / tool).symlink_to(shutil.which(tool))
    for name, version in pythons.items():
        (path / name).write_text(PYTHON.format(version=version, status=int(name in without_venv)))
        (path / name).chmod(0o755)
    command = [program("make"), "--file", ROOT / "Makefile", ".venv/bin/python", *variables]
    done = subprocess.run(command, cwd=folder, env={"PATH": str(path)}, capture_output=True, text=True, check=False)
    assert (folder / ".venv").exists() == (done.returncode == 0)
    made = None if done.returncode else (folder / ".venv/bin/python").read_text().strip()
    return made, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("pythons", "picked"),
    [
        ({"python3": "3.12", "python3.11": "3.11"}, "3.12"),
        ({"python3": "3.14", "python3.13": "3.13"}, "3.13"),
        ({"python3": "3.9", "python3.11": "3.11"}, "3.11"),
        ({"python3.12": "3.12"}, "3.12"),
    ],
)
def test_it_picks_a_python_in_the_range(tmp_path, pythons, picked):
    assert make_venv(tmp_path, pythons)[0] == picked


@pytest.mark.parametrize("pythons", [{}, {"python3": "3.14"}, {"python3": "3.10"}, {"python3": "3.1"}])
def test_it_says_which_to_get(tmp_path, pythons):
    made, said = make_venv(tmp_path, pythons)
    assert made is None
    assert "needs Python 3.11 to 3.13" in said
    assert all(f"python3 is Python {version}." in said for version in pythons.values())


@pytest.mark.parametrize(("version", "picked"), [("3.13", "3.13"), ("3.14", None)])
def test_a_named_python_is_the_only_one_tried(tmp_path, version, picked):
    pythons = {"python3": "3.11", "my python": version}
    assert make_venv(tmp_path, pythons, f"PYTHON={tmp_path}/bin/my python")[0] == picked


def test_a_python_without_venv_is_passed_over(tmp_path):
    made, said = make_venv(tmp_path, {"python3": "3.11", "python3.12": "3.12"}, without_venv=["python3"])
    assert made == "3.12"
    assert "install python3.11-venv" in said


def test_the_range_is_the_same_everywhere():
    allowed = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    assert list(allowed.filter(f"3.{minor}" for minor in range(30))) == VERSIONS
    assert f"Python {VERSIONS[0]} to {VERSIONS[-1]}" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_each_installed_pin_allows_the_whole_range():
    pins = [line.split("==") for line in (ROOT / "constraints.txt").read_text().split()]
    pinned = {(canonicalize_name(name), version) for name, version in pins}
    installed = [found for found in distributions() if (canonicalize_name(found.name), found.version) in pinned]
    assert installed
    for found in installed:
        allowed = SpecifierSet(found.metadata.get("Requires-Python", ""))
        assert all(f"{version}.0" in allowed for version in VERSIONS), found.name
