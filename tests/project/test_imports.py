"""Imports run one way, streams -> models -> schemas, the logic does no I/O, and help loads little."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from tests.support import ROOT

IO = ("aiohttp", "aiokafka", "asyncio", "faust", "socket", "sqlite3", "subprocess", "tempfile", "urllib.request")
CLOCK = ("time",)
FORBIDDEN = {
    "schemas": ("mailstencil.models", "mailstencil.streams", "tests", "benchmarks", *IO, *CLOCK),
    "models": ("mailstencil.streams", "tests", "benchmarks", *IO, *CLOCK),
    "streams": ("tests", "benchmarks"),
}
EXCUSED = {"pdf_process.py": ["subprocess"]}  # bytes in, text out; the process only bounds what PDFium may use
# Each takes longer to import than all that a command's flags need.
HEAVY = {"aiohttp", "aiokafka", "datasketches", "faust", "jinja2", "matplotlib", "numpy", "rich", "river"}


def imports(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def wrong_imports(source, package):
    forbidden = tuple(f"{name}." for name in FORBIDDEN[package.split(".")[1]])
    return [name for name in imports(source, package) if f"{name}.".startswith(forbidden)]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_run_one_way(folder):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert files
    for file in files:
        package = ".".join(("mailstencil", *file.parent.relative_to(ROOT).parts))
        assert wrong_imports(file.read_text(encoding="utf-8"), package) == EXCUSED.get(file.name, []), file


@pytest.mark.parametrize("source", ["from ...streams.cli import main", "from ... import streams", "import socket"])
def test_a_wrong_import_is_noticed(source):
    assert wrong_imports(source, "mailstencil.models.mail")


def test_help_imports_nothing_heavy():
    source = """import sys
from mailstencil.streams.cli.main import mailstencil
for name in mailstencil.list_commands(None):
    mailstencil([name, "--help"], standalone_mode=False)
    print(name, *sys.modules, file=sys.stderr)"""
    lines = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stderr
    assert "classify " in lines
    for command, *modules in map(str.split, lines.splitlines()):
        assert not HEAVY.intersection(modules), command
