"""Imports run one way, streams -> models -> schemas, with no circles. The logic does no I/O, and help loads little."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.support import ROOT

IO = (
    "aiohttp",
    "aiokafka",
    "asyncio",
    "faust",
    "multiprocessing",
    "socket",
    "sqlite3",
    "subprocess",
    "tempfile",
    "urllib.request",
)
CLOCK = ("time",)
FORBIDDEN = {
    "schemas": ("mailstencil.models", "mailstencil.streams", "tests", "benchmarks", *IO, *CLOCK),
    "models": ("mailstencil.streams", "tests", "benchmarks", *IO, *CLOCK),
    "streams": ("tests", "benchmarks"),
}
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
        assert wrong_imports(file.read_text(encoding="utf-8"), package) == [], file


@pytest.mark.parametrize("source", ["from ...streams.cli import main", "from ... import streams", "import socket"])
def test_a_wrong_import_is_noticed(source):
    assert wrong_imports(source, "mailstencil.models.mail")


def circle(sources):
    """A circle of imports among these modules, or None. Seen from outside, a package counts as one module.

    Imports inside functions count too.
    """
    graph = defaultdict(set)
    for module, source in sources.items():
        importer = module.split(".")
        for name in imports(source, module.rpartition(".")[0]):
            imported = name.split(".")
            for depth, (ours, theirs) in enumerate(zip(importer, imported, strict=False), 1):
                if ours != theirs:
                    graph[".".join(importer[:depth])].add(".".join(imported[:depth]))
                    break
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def test_no_packages_or_modules_import_each_other():
    files = [file.relative_to(ROOT) for folder in FORBIDDEN for file in (ROOT / folder).rglob("*.py")]
    sources = {".".join(("mailstencil", *file.with_suffix("").parts)): (ROOT / file).read_bytes() for file in files}
    assert circle(sources) is None


@pytest.mark.parametrize(
    "sources",
    [
        {"top.a.one": "from ..b.two import x", "top.b.three": "from ..a import four"},
        {"top.a": "from .b.one import x", "top.b.two": "def late():\n    from ..a import y"},
        {"top.a.one": "import top.b.one", "top.b.two": "import top.c", "top.c.__init__": "import top.a.two"},
        {"top.p.a.one": "from ..b import x", "top.p.b.two": "from ..a.three import y"},
    ],
)
def test_a_circle_is_noticed(sources):
    assert circle(sources)
    assert circle(dict(list(sources.items())[1:])) is None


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
