"""What tests of every area share."""

import csv
import io
import json
import mailbox
import os
import pty
import shutil
import subprocess
import sys
import tarfile
from email.message import EmailMessage
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest
from click.testing import CliRunner

from mailstencil.streams.cli.main import mailstencil

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "mailstencil.streams"]
SECRET = "a secret for tests only"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command sets it
STARTED_WITH = {name: value for name, value in os.environ.items() if not name.startswith("MAILSTENCIL_")}
_idle_forkers = []

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the labelled data is not beside this checkout")


def labelled_mail():
    """The rows of the labelled data, each with `file`, its path."""
    with (SHARED / "mail/labels.csv").open(encoding="utf-8") as file:
        return [row | {"file": SHARED / "mail" / row["path"]} for row in csv.DictReader(file)]


def run(*args, status=0, **options):
    """Run the command as a user would, and check its exit status."""
    args, env = [*map(str, args)], dict(options.get("env") or os.environ)
    changed = {name for name, _ in env.items() ^ STARTED_WITH.items()}
    if options.keys() <= {"cwd", "env"} and all(name.startswith(("MAILSTENCIL_", "PYTEST_")) for name in changed):
        done = _forked(args, str(options.get("cwd") or Path.cwd()), env)
    else:
        done = subprocess.run([*COMMAND, *args], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def _forked(args, cwd, env):
    """A forker that is left waiting, as after a timeout, is not used again."""
    command = [sys.executable, "-m", "tests.forker"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    forker = _idle_forkers.pop() if _idle_forkers else subprocess.Popen(command, cwd=ROOT, env=STARTED_WITH, **pipes)
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        request = {"args": args, "cwd": cwd, "env": env, "stdout": stdout.name, "stderr": stderr.name}
        print(json.dumps(request), file=forker.stdin, flush=True)
        done = subprocess.CompletedProcess(args, int(forker.stdout.readline()), stdout.read(), stderr.read())
    _idle_forkers.append(forker)
    return done


def call(*args, status=0, **options):
    """As `run`, but in this process, which is quicker. CannotRun is raised, not printed."""
    done = CliRunner().invoke(mailstencil, list(map(str, args)), catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done


def printed(done):
    """The JSON lines that a `run` or a `call` printed."""
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def records(*args, **options):
    return printed(run(*args, **options))


def lines(*args, **options):
    return printed(call(*args, **options))


def on_terminal(*args, typed=""):
    """All that the command shows on a terminal."""
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    with subprocess.Popen([*COMMAND, *map(str, args)], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        try:
            while piece := os.read(ours, 65536):
                shown += piece
        except OSError:  # how Linux ends a terminal
            pass
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def make_mail(html=None, text=None, sender="Shop <mail@shop.example>", to="ann@example.com", subject="Hello", **more):
    """RFC 5322 bytes. Other keywords become headers, with `_` for `-`."""
    message = EmailMessage()
    headers = {"From": sender, "To": to, "Subject": subject, "Date": "Mon, 02 Mar 2026 10:00:00 +0100"}
    for name, value in (headers | {name.replace("_", "-"): value for name, value in more.items()}).items():
        if value is not None:
            message[name] = value
    if text is not None:
        message.set_content(text)
    if html is not None:
        (message.set_content if text is None else message.add_alternative)(html, subtype="html")
    return message.as_bytes()


def write_mbox(path, mails):
    box = mailbox.mbox(path)
    for mail in mails:
        box.add(mail)
    box.close()
    return path


def tarred(**files):
    """The bytes of a .tar.gz."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


class MemoryStore(dict):
    """A store for tests of the logic alone."""

    def scan(self, prefix, after, limit):
        return sorted(key for key in self if key.startswith(prefix) and key > after)[:limit]

    def apply(self, changes):
        for key, value in changes.items():
            if value is None:
                self.pop(key, None)
            else:
                self[key] = value


def program(name):
    """The path of a program that a test drives. Without it the test is skipped, or fails under CI."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
