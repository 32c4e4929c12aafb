"""A wheel and a git URL each install a working command, away from this checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, make_mail, program
from tests.web.serving import served

pytestmark = [pytest.mark.timeout(900), pytest.mark.long]
PROBE = "import mailstencil.models.structure.scanner as scanner; print(scanner.__file__)"


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of the files that git would keep, as they are now."""
    git, folder = program("git"), tmp_path / "source"
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    for name in call(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        call(git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """A new environment. It gets the package's own dependencies only, from the first test that installs it."""
    folder = tmp_path_factory.mktemp("env")
    call(sys.executable, "-m", "venv", folder)
    return folder


def check_install(requirement, env, folder, **variables):
    """Install it and use it. Returns the environment's Python."""
    python, command = env / "bin/python", env / "bin/mailstencil"
    call(python, "-m", "pip", "uninstall", "--yes", "mailstencil")
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement]
    call(python, "-m", "pip", *install, env=os.environ | variables)
    html = "<h1>Thanks for your order</h1><p>Order number: A-1001</p><p>Total: 84.90 EUR</p>"
    (folder / "order.eml").write_bytes(make_mail(html, subject="Your order is confirmed"))
    event = json.loads(call(command, "classify", "order.eml", "--k", 1, "--state", "state", cwd=folder))
    assert (event["category"], event["fields"]["total"]) == ("purchase", "84.90")
    call(command, "report", "--state", "state", cwd=folder)
    call(command, "generate", "--count", 30, "-o", "generated.mbox", cwd=folder)
    assert call(command, "tables", "generated.mbox", cwd=folder)
    call(python, "-c", "import mailstencil.streams.app", cwd=folder)
    with served("--state", folder / "state", command=[command]) as client:
        assert client.get("/api/templates") and client.raw("GET", "/")[0].status == 200
    assert call(python, "-c", "import importlib.util as u; print(u.find_spec('models'))", cwd=folder) == "None\n"
    return python


def test_a_wheel_built_from_the_source_archive(source, env, tmp_path):
    program("gcc")
    call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source, env=os.environ | {"CFLAGS": "-O0"})
    [wheel] = (tmp_path / "dist").glob("*.whl")
    python = check_install(wheel, env, tmp_path)
    assert call(python, "-c", PROBE, cwd=tmp_path).startswith(str(env))


def test_a_git_url_without_a_compiler(source, env, tmp_path):
    python = check_install(f"git+{source.as_uri()}", env, tmp_path, CC="no-such-compiler")
    assert subprocess.run([python, "-c", PROBE], capture_output=True, cwd=tmp_path, check=False).returncode == 1
