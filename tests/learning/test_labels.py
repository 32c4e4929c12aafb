"""Giving, listing and removing labels, as a user does: in a folder, from Python and on a cluster."""

import json
from datetime import UTC, datetime
from unicodedata import normalize

import pytest

from mailstencil.models.errors import BadInput, CannotRun
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.api import Stencil
from mailstencil.streams.backends.folder import FolderBackend
from mailstencil.streams.clock import now
from tests.learning.test_online import notice
from tests.support import call, lines, write_mbox

NAMES = ("ख़रीदारी", "ใบเสร็จ", normalize("NFD", "hóa đơn"), "صورت\u200cحساب")
SENDERS = [f"harbour{letter}" for letter in "abcdefghijklmno"]


def give(state, labels, *flags):
    """What the command says."""
    (file := state.with_suffix(".jsonl")).write_text("".join(json.dumps(label) + "\n" for label in labels))
    return call("label", "--file", file, "--state", state, *flags).stderr


def labels_for(templates, category, **more):
    return [{"template": template, "category": category} | more for template in templates]


def classified(state, senders, *flags):
    box = state.with_suffix(".mbox")
    box.unlink(missing_ok=True)
    write_mbox(box, [notice(sender, 1) for sender in senders])
    return lines("classify", box, "--k", 1, "--state", state, *flags)


def held_state(state):
    """Three senders' notices are `service`, and then twelve like them are `event`."""
    templates = [event["template"] for event in classified(state, SENDERS)]
    give(state, labels_for(templates[:3], "service"))
    assert "is held" in give(state, labels_for(templates[3:], "event"))
    return lines("models", "--state", state)[-1]


def test_a_held_version_is_listed_with_its_reason_and_serves_once_promoted(tmp_path):
    held = held_state(state := tmp_path / "state")
    assert "earlier labels" in held["held"] and not held["current"]
    assert classified(state, ["stranger"], "--frozen")[0]["category"] == "service"
    with pytest.raises(CannotRun, match="--promote"):
        call("models", "--roll-back", held["version"], "--state", state)
    call("models", "--promote", held["version"], "--state", state)
    [event] = classified(state, ["stranger"], "--frozen")
    assert (event["category"], event["model"]) == ("event", held["version"])


def test_a_typo_pins_only_its_template_until_it_is_removed(tmp_path):
    first, other = classified(state := tmp_path / "state", SENDERS[:2])
    assert "only pins" in give(state, labels_for([first["template"]], "purchse", offer=1.0), "--author", "Ann")
    pinned, spared = classified(state, SENDERS[:2])
    assert (pinned["category"], pinned["offer"], spared["scores"]) == ("purchse", True, other["scores"])
    [listed] = lines("label", "--list", "--state", state)
    assert [listed[name] for name in ("category", "offer", "author")] == ["purchse", True, "Ann"]
    assert datetime.fromisoformat(listed["time"]).year == datetime.now(UTC).year
    call("label", "--remove", first["template"][-8:], "--state", state)
    assert lines("label", "--list", "--state", state) == []
    assert classified(state, SENDERS[:1])[0]["category"] == first["category"]


@pytest.mark.parametrize("name", NAMES)
def test_a_category_may_be_named_in_any_script(name):
    with Stencil(settings=Settings(k=1)) as stencil:
        before = stencil.classify(notice("alder", 1))
        stencil.label(before.template, name, new_category=True, author="Ann")
        assert [(label.category, label.author) for label in stencil.labels()] == [(normalize("NFC", name), "Ann")]
        assert stencil.classify(notice("birch", 1)).category == normalize("NFC", name)
        stencil.remove_label(before.template)
        assert stencil.classify(notice("cedar", 1)).category == before.category
        with pytest.raises(BadInput, match="no label"):
            stencil.remove_label(before.template)


def test_a_closed_list_holds_for_later_labels(tmp_path):
    flags = ("--own-categories", "boats", "--closed-categories")
    [event] = classified(state := tmp_path / "state", ["alder"], *flags)
    said = call("label", event["template"], "baots", "--new-category", "--state", state, status=1).stderr
    assert "closed" in said
    call("label", event["template"], "boats", "--state", state)
    assert classified(state, ["birch"], *flags)[0]["category"] == "boats"


def test_mail_from_the_app_or_a_summary_leaves_the_list_closed(tmp_path):
    [event] = classified(state := tmp_path / "state", ["alder"], "--own-categories", "boats", "--closed-categories")
    backend = FolderBackend(state)
    backend.deliver(Mail(raw=notice("birch", 1), origin="web app", time=now()), Settings())
    call("summarize", "purchases", state.with_suffix(".mbox"), "--state", state)
    assert backend.own_categories() == ("boats",)
    assert "closed" in call("label", event["template"], "baots", "--new-category", "--state", state, status=1).stderr


def test_a_mailbox_gets_the_same_answers_again(tmp_path):
    call("generate", "--count", 150, "-o", box := tmp_path / "in.mbox")
    first, second, third = (lines("classify", box, "--k", 1, "--no-ocr", "--state", tmp_path / "s") for _ in range(3))
    assert second == third
    assert {event["basis"] for event in second} == {"template"}
    latest = {event["template"]: event["category"] for event in first}
    assert all(event["category"] == latest[event["template"]] for event in second)


def test_on_kafka(kafka):
    own = NAMES[0]
    # On one partition, labels that are sent together are judged together.
    worker = kafka.worker("--partitions", 1, "--k", 1, "--own-categories", own, "--closed-categories")
    kafka.send("raw", [notice(sender, 1) for sender in SENDERS])
    templates = [event["template"] for event in kafka.events(len(SENDERS))]

    def version(wanted):
        return kafka.wait_for(lambda: list(filter(wanted, lines("models", *kafka.flags))), "a version", pause=0.5)[-1]

    kafka.send("labels", labels_for(templates[:1], "purchse") + labels_for(templates[:3], "service", author="Ann"))
    assert version(lambda one: one["examples"] == 3)["predicted"] == 3
    assert b"closed" in b"".join(value for _, value in kafka.read("dead-letters", 1)[0].headers())
    listed = lines("label", "--list", *kafka.flags)
    assert [(one["category"], one["author"]) for one in listed] == [("service", "Ann")] * 3

    kafka.send("labels", labels_for(templates[3:], "event", offer=0.0))
    version(lambda one: one["predicted"] == len(SENDERS))
    held = version(lambda one: one["held"])
    assert "earlier labels" in held["held"] and held["version"] in worker.log and not held["current"]
    assert worker.metric("mailstencil_model_checks_total", source="person") == len(SENDERS)
    call("models", "--promote", held["version"], *kafka.flags)
    version(lambda one: one["version"] == held["version"] and not one["held"])

    call("label", "--remove", templates[0], *kafka.flags)
    kafka.send("labels", [{"template": templates[1], "remove": True}, *labels_for(templates[2:3], own)])
    version(lambda one: own in one["categories"] and worker.metric("mailstencil_model_info", version=one["version"]))
    kafka.settle()
    assert len(lines("label", "--list", *kafka.flags)) == len(SENDERS) - 2
