"""The app's copy of the catalogue follows the state, and shows the app's own changes at once."""

from msgspec import convert, structs

from mailstencil.schemas.catalogue import Entry
from mailstencil.streams.web.live_catalogue import LiveCatalogue
from tests.support import lines


def test_a_reading_that_began_before_a_label_does_not_undo_it(generated_state):
    entry = convert(lines("templates", "--state", generated_state)[0], Entry)
    catalogue, before = LiveCatalogue(None), {entry.template: entry}
    catalogue.update(before, whole=True)
    catalogue.replace(entry.template, structs.replace(entry, pinned=True))
    catalogue.update(before, whole=True)
    assert catalogue.entry(entry.template).pinned
    catalogue.update(before, whole=True)  # someone else has removed the label
    assert not catalogue.entry(entry.template).pinned
