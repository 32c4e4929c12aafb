"""No mail stalls or kills a stage, and none leaves anything behind in a library for the next."""

import gc
import json
import subprocess
import sys
from collections import deque
from pathlib import Path
from types import ModuleType

from lxml import etree

from mailstencil.models.errors import Abandoned
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.structure import parsing
from mailstencil.schemas import Event, Settings
from mailstencil.schemas.mail import Mail
from tests.support import ROOT, SECRET, MemoryStore, make_mail, records, write_mbox

HOSTILE = [sys.executable, Path(__file__).with_name("hostile.py")]
CAUSES = {
    "read loop": "given up after 0.6 s of work on it, at hostile.py",
    "read backtrack": "given up after",
    "read recurse": "RecursionError",
    "read exhaust": "MemoryError",
    "fields loop": "given up after",
    "fields recurse": "RecursionError",
}


def mails(subjects):
    """Each of these between two good mails."""
    return [make_mail("<p>Hello</p>", subject=one) for subject in subjects for one in (f"good {subject}", subject)] + [
        make_mail("<p>Hello</p>", subject="good")
    ]


def test_a_file_s_other_mail_goes_on(tmp_path):
    causes = CAUSES | dict.fromkeys(("read hang", "read crash"), "the process that was reading it died")
    line = [*HOSTILE, "classify", write_mbox(tmp_path / "inbox.mbox", mails(causes)), "--state", tmp_path / "state"]
    done = subprocess.run([*line, "--k", "1"], capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    assert [json.loads(event)["subject"][:4] for event in done.stdout.splitlines()] == ["good"] * (len(causes) + 1)
    for cause, said in zip(causes.values(), done.stderr.splitlines(), strict=False):
        assert cause in said
    assert len(done.stderr.splitlines()) >= len(causes)
    assert sum(entry["mails"] for entry in records("templates", "--state", tmp_path / "state")) == len(causes) + 1


def test_a_worker_s_other_mail_goes_on(kafka):
    def start(state=None):
        return kafka.worker("--session-seconds", 2, command=HOSTILE, state=state, wait=False)

    worker = start()
    kafka.wait_for(lambda: kafka.partitions("raw"))
    kafka.send("raw", mails(CAUSES), partition=0)
    assert len(kafka.events(len(CAUSES) + 1)) == len(CAUSES) + 1
    kafka.settle()

    worker.watched = False
    kafka.send("raw", mails(["fields hang"]), partition=0)
    assert worker.exited() < 0 and start(worker.state).exited() < 0
    start(worker.state)
    assert all(event["subject"].startswith("good") for event in kafka.events(len(CAUSES) + 3))
    letters = sorted(records("dead-letters", *kafka.flags), key=lambda letter: int(letter["origin"].split("/")[2]))
    for cause, letter in zip([*CAUSES.values(), "died twice"], letters, strict=True):
        assert cause in letter["cause"] and letter["bug"] and letter["size"]


def test_a_slow_mail_is_tried_once_for_all_its_recipients():
    tried = []

    def guard(origin, work, shape):
        tried.append(origin)
        if origin == "slow":
            raise Abandoned("too slow")
        return work(shape)

    logic = Logic(Settings(), Keys(SECRET))
    shapes = [logic.read(Mail(raw=make_mail("<p>Hi"), origin=one, time=1)) for one in ("slow", "slow", "slow", "good")]
    logic.guard = guard
    results = logic.templates(MemoryStore()).process(shapes).results
    assert tried == ["slow", "good"] and [isinstance(result, Event) for result in results] == [False] * 3 + [True]


def test_an_event_does_not_depend_on_the_mail_before_it(monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    files = sorted((ROOT / "tests/cases").rglob("*.eml"))
    forwards, backwards = (records("classify", "--frozen", "--jobs", 1, *order) for order in (files, files[::-1]))
    assert len(forwards) > 100
    assert sorted(forwards, key=str) == sorted(backwards, key=str)


def made_up(number):
    """A mail in which each name that a library might remember is new."""
    word = f"zq{number}x"
    zone = f"TZID:{word}\nBEGIN:STANDARD\nDTSTART:19700101T000000\nTZOFFSETFROM:+0100\nTZOFFSETTO:+01{number:02}"
    return f"""From: =?{word}a?q?N?= <a@{word}.example>
Date: Mon, 2 Mar 2026 10:00:00 +01{number:02} ({word})
Content-Type: multipart/mixed; boundary=B

--B
Content-Type: text/html; charset={word}b

<html lang={word}><meta charset={word}c><t{word} a{word}=1>Caf\xe9 <a href="http://{word}.{word}/">Total: 5 {word}</a>
--B
Content-Type: text/calendar; name*={word}d''a.{word}

BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\n{zone}\nEND:STANDARD\nEND:VTIMEZONE
BEGIN:VEVENT\nSUMMARY:A\nDTSTART;TZID={word}:20270101T100000\nDTEND;TZID=Europe/{word}:20270101T110000\nEND:VEVENT
END:VCALENDAR
--B--
""".encode("latin-1")


def global_sizes():
    """The size of each collection and unbounded cache that a loaded module holds, directly or through its objects."""
    sizes = {"lxml's names": etree.memory_debugger.dict_size()}
    seen = set()

    def visit(path, value, depth):
        if id(value) in seen or issubclass(type(value), ModuleType):
            return
        seen.add(id(value))
        if hasattr(type(value), "cache_info") and value.cache_info().maxsize is None:
            sizes[path] = value.cache_info().currsize
        elif issubclass(type(value), dict | list | set | deque):
            sizes[path] = len(value)
        elif depth and not callable(value) and getattr(type(value), "__dictoffset__", 0):
            for name, inner in list(object.__getattribute__(value, "__dict__").items()):
                visit(f"{path}.{name}", inner, depth - 1)

    for name, module in list(sys.modules.items()):
        for key, value in list(getattr(module, "__dict__", {}).items()):
            visit(f"{name}.{key}", value, 2)
    return sizes


def test_no_library_gathers_the_names_in_mail(monkeypatch):
    def sizes_after(numbers):
        logic = Logic(Settings(k=1), Keys(SECRET))
        shapes = [logic.read(Mail(raw=made_up(number), origin="", time=1)) for number in numbers]
        assert all(isinstance(result, Event) for result in logic.templates(MemoryStore()).process(shapes).results)
        gc.collect()
        return global_sizes()

    def grown(first, second):
        before, after = sizes_after(first), sizes_after(second)
        return [path for path, size in after.items() if size >= before.get(path, size) + len(second)]

    monkeypatch.setattr(parsing, "MOST_NAMES", 10**9)
    assert grown(range(10), range(10, 30)) == ["lxml's names"]
    monkeypatch.setattr(parsing, "MOST_NAMES", 0)
    assert grown(range(30, 40), range(40, 60)) == []
