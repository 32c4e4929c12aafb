"""Slots, bindings and lessons keep no text that fewer than k people received, and a lesson keeps none of its mail."""

import pytest
from msgspec import json

from mailstencil.schemas import Settings
from mailstencil.streams.api import Stencil
from tests.privacy.planting import leaks, mail, plant, stream, taught, traces
from tests.privacy.test_promise import files
from tests.support import call


def test_with_slots_in_events_and_lessons_from_private_mail(tmp_path):
    k, private, public = 4, plant(4), plant(5)
    with Stencil(tmp_path, Settings(k=k, slots=True)) as stencil:
        for html in (True, False):
            words = private | {"domain": public["domain"]}
            stencil.teach(mail(words, 0, 0, html=html), taught(words, html))
        events = [stencil.classify(raw) for raw in stream(private, public, k, copies=3, seed=0)]
        for number, entry in enumerate(entries := stencil.templates()):
            for slot in entry.slots[:3]:
                stencil.teach_slot(entry.template, slot.id, f"field{number}{slot.id}")
        kept = files(tmp_path) | {
            "the catalogue": json.encode(stencil.templates()),
            "the list": json.encode(stencil.lessons()),
        }
    assert leaks(traces(private), kept | files(tmp_path)) == set()
    # The words did pass through all three.
    assert any(slot.value == private["value"] for event in events for slot in event.slots)
    assert any(private["label"] in slot.name for event in events for slot in event.slots)
    assert any(event.fields.custom.get("place") == private["value"] for event in events)
    assert any(slot.field == "order_ids" for entry in entries for slot in entry.slots)


@pytest.mark.parametrize("k", [1, 25])
def test_a_lesson_keeps_neither_its_mail_nor_its_values(tmp_path, k):
    words, state = plant(6), ("--state", tmp_path / "state")
    (tmp_path / "one.eml").write_bytes(mail(words, 0, 0))
    call("teach", tmp_path / "one.eml", *map("=".join, taught(words).items()), *state, "--k", k)
    kept = files(tmp_path / "state") | {"the list": call("teach", "--list", *state).stdout_bytes}
    assert leaks(traces(words) | {b"A-7000": "the order's number"}, kept) == set()
    assert kept["the list"].count(b"\n") == len(taught(words))
