"""From release 0.1.0 to this one, while mail flows. The release is taken from the repository's history."""

import subprocess
import sys

import pytest

from tests.kafka import faults
from tests.support import COMMAND, ROOT

RELEASE = "5ad69a9"
FOLDERS = ("schemas", "models", "streams")


@pytest.fixture
def released(tmp_path):
    """The release's command. It runs without its compiled modules."""
    archive = subprocess.run(
        ["git", "archive", "--prefix=mailstencil/", RELEASE, *FOLDERS], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip("the repository's history is not here")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    (tmp_path / "mailstencil/__init__.py").touch()
    (tmp_path / "released.py").write_text("from mailstencil.streams.cli.main import main\nmain()")
    return [sys.executable, tmp_path / "released.py"]


def replace_one(trial):
    old = trial.workers.pop(0)
    old.stop()
    trial.workers.append(trial.start(old.state))


@pytest.mark.timeout(600)
@pytest.mark.long
def test_workers_are_replaced_one_by_one_on_their_own_folders(kafka, broker, released):
    trial = faults.Trial(kafka, broker, seed=3, command=released)
    trial.command = COMMAND
    trial.round(replace_one, 500)
    assert ["mailstencil_skipped_records" in worker.get("/metrics") for worker in trial.workers] == [False, True]
    trial.round(replace_one, 500)
