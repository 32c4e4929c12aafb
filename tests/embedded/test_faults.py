"""However a run ends, running it again gives the state of a clean run."""

import os
import random
import resource
import subprocess
import time
from contextlib import suppress

import pytest

from mailstencil.streams.api import CannotRun, Stencil
from tests.support import COMMAND, SECRET, records, run

KEYED = os.environ | {"MAILSTENCIL_SECRET": SECRET}
MAILS = 2500


def catalogue(state):
    """All of the entries but what comes from the clock."""
    entries = records("templates", "--state", state, env=KEYED)
    return [{name: value for name, value in entry.items() if not name.endswith("_seen")} for entry in entries]


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stream")
    run("generate", "--count", MAILS, "-o", folder / "in.mbox")
    events = records("classify", folder / "in.mbox", "--state", folder / "clean", env=KEYED)
    return folder / "in.mbox", [event["id"] for event in events], catalogue(folder / "clean")


def check_rerun(stream, state):
    box, ids, clean = stream
    assert [event["id"] for event in records("classify", box, "--state", state, env=KEYED)] == ids
    assert len(clean) > 10
    assert catalogue(state) == clean


def released(state):
    """Wait for the killed run's reading processes, which end by themselves."""
    for _ in range(200):
        with suppress(CannotRun), Stencil(state):
            return True
        time.sleep(0.05)
    return False


def test_kill_9(stream, tmp_path, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    chance = random.Random(9)
    for lines, jobs in ((1, 1), (600, 2), (1100, 1)):
        command = [*COMMAND, "classify", stream[0], "--state", tmp_path, "--jobs", str(jobs)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            for _ in range(lines):
                assert process.stdout.readline()
            time.sleep(chance.random() / 10)
            process.kill()
        assert process.returncode == -9
        assert released(tmp_path)
    check_rerun(stream, tmp_path)


@pytest.mark.long
def test_a_disk_that_takes_no_more(stream, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    done = run("classify", stream[0], "--state", tmp_path, "--jobs", 1, status=2, env=KEYED, preexec_fn=limit_files)
    assert "state.sqlite" in done.stderr and "disk" in done.stderr
    assert done.stdout.count("\n") < MAILS
    check_rerun(stream, tmp_path)


def test_a_second_writer_is_refused_but_a_reader_is_not(stream, tmp_path):
    with Stencil(tmp_path):
        assert "another mailstencil is writing" in run("classify", stream[0], "--state", tmp_path, status=2).stderr
        assert records("templates", "--state", tmp_path) == []
