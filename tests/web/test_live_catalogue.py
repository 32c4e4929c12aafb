"""The app's copy of the catalogue follows the state, and shows the app's own changes at once."""

import time

from msgspec import convert, structs

from mailstencil.schemas.catalogue import Entry
from mailstencil.schemas.web import Filters
from mailstencil.streams.web.live_catalogue import LiveCatalogue
from tests.support import lines


def test_a_reading_that_began_before_a_label_does_not_undo_it(generated_state):
    entry = convert(lines("templates", "--state", generated_state)[0], Entry)
    catalogue, before = LiveCatalogue(None), {entry.template: entry}
    catalogue.update(before, whole=True)
    started = time.monotonic()
    catalogue.replace(entry.template, structs.replace(entry, pinned=True))
    catalogue.update(before, whole=True, started=started)
    assert catalogue.entry(entry.template).pinned
    catalogue.update(before, whole=True)  # someone else has removed the label
    assert not catalogue.entry(entry.template).pinned

    catalogue.replace(entry.template, entry)  # a request that wrote nothing, so that no reading followed
    catalogue.update({}, whole=True, started=time.monotonic())  # later, its sender is forgotten
    assert catalogue.matching(Filters()) == []
