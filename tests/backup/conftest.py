import json
import shutil

import pytest

from mailstencil.models.images.queue import TEXTS
from mailstencil.models.images.ttl_store import TtlStore
from mailstencil.models.state import State
from mailstencil.schemas.images import Text
from mailstencil.streams.demo import generate
from mailstencil.streams.embedded.database import Database
from tests.backup.states import KEYED, classify
from tests.formats.keep import RULE
from tests.support import call, lines, make_mail


@pytest.fixture(scope="session")
def mails():
    return [one.raw for one in generate(300, seed=5, recipients=40)]


@pytest.fixture(scope="session")
def first_pilot(mails, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pilot")
    source = ("--state", folder / "state")
    classify(folder / "state", mails[:120])
    first, second = lines("templates", *source, env=KEYED)[:2]
    (folder / "rule.toml").write_text(RULE.format(domain=second["domain"]))
    call("rules", "add", folder / "rule.toml", *source, env=KEYED)
    (folder / "label.json").write_text(json.dumps({"template": first["template"], "category": "travel"}))
    call("label", "--file", folder / "label.json", *source, env=KEYED)
    (folder / "one.eml").write_bytes(make_mail("<p>Your locker</p><p>Door: B-17</p>"))
    call("teach", folder / "one.eml", "door=B-17", *source, env=KEYED)
    database = Database(folder / "state/state.sqlite")
    state = State(database.store("pictures"))
    TtlStore(state).put(f"{TEXTS}0123", Text(lines=["Half price today"]), 2**43)
    database.store("pictures").apply(state.take_changes())
    database.store("meta").apply({"0123456789abcdef": b"an IMAP folder's place"})
    database.store("renamed").apply({"ab" * 16: b"cd" * 16})
    database.add_seen(["ab" * 16])
    database.commit()
    database.close()
    return folder / "state"


@pytest.fixture
def pilot(first_pilot, tmp_path):
    """A state folder with the first 120 mails, a label, a model, a rule, a lesson and a picture's text."""
    return shutil.copytree(first_pilot, tmp_path / "pilot")


@pytest.fixture
def backup(pilot, tmp_path):
    call("backup", "--state", pilot, "-o", tmp_path / "pilot.backup", env=KEYED)
    return tmp_path / "pilot.backup"
