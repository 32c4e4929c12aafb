"""Comparing leaves with an earlier mail's gives what looking at each would."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstencil.models.structure import leaf_cache
from mailstencil.models.structure.leaf_cache import LeafCache, zeroed

texts = st.text("ab01/:é٣😀", max_size=3)


@given(st.lists(st.tuples(texts, texts)))
def test_compiled_equals_plain(pairs):
    leaves, before = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    assert leaf_cache.reworded(leaves, before) == leaf_cache.plain_reworded(leaves, before)


@given(st.lists(st.tuples(st.sampled_from("xy"), st.lists(texts, min_size=2, max_size=3))))
def test_the_summary_is_that_of_the_mail_in_hand(mails):
    known = LeafCache(zeroed, tuple)
    for x_cluster, leaves in mails:
        assert known.summary(x_cluster, leaves) == tuple(map(zeroed, leaves))


@pytest.mark.parametrize(("room", "again"), [(10_000, ["Dear Bo"]), (100, ["Dear Bo", "Order 87", "Thanks"])])
def test_only_new_wording_is_looked_up_while_there_is_room(monkeypatch, room, again):
    monkeypatch.setattr(leaf_cache, "CACHE_BYTES", room)
    asked = []
    known = LeafCache(asked.append, len)
    known.summary("x", first := ["Dear Ann", "Order 12", "Thanks"])
    known.summary("x", ["Dear Bo", "Order 87", "Thanks"])
    assert asked == first + again
