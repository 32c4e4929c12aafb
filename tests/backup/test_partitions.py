"""The records that each partition keeps for itself survive being divided and joined."""

import pytest
from msgspec import msgpack

from mailstencil.models import partitions
from mailstencil.models.errors import CannotRun
from mailstencil.schemas.templates import Head, PartitionCounts
from mailstencil.streams.kafka.carried import CountedBefore, pack_ids, unpack_ids
from tests.support import MemoryStore


def test_no_partition_numbers_from_further_back_than_any_before_it():
    whole = partitions.joined_counts(
        [PartitionCounts(mails=9, expired=2, queued=7), PartitionCounts(mails=4, evicted=3)]
    )
    parts = partitions.divided_counts(whole, 3, [])
    assert [(part.removals, part.arrivals, part.queued) for part in parts] == [(5, 13, 7)] * 3
    assert partitions.joined_counts(parts) == whole
    parts[2].forgotten += 1
    again = partitions.joined_counts(parts)
    assert (again.removals, again.mails, again.expired, again.forgotten) == (6, 13, 2, 1)


def test_two_templates_with_one_place_in_their_queues_both_keep_a_place():
    key = "queue/below/00000000000005/000000000001"
    store = MemoryStore({f"d/{name}/t/{name}-1/head": msgpack.encode(Head(queued=key)) for name in "ab"})
    for template in ("a-1", "b-1"):
        store.apply(partitions.joining(store, key, msgpack.encode(template)))
    heads = [msgpack.decode(store[f"d/{name}/t/{name}-1/head"], type=Head) for name in "ab"]
    assert [msgpack.decode(store[head.queued]) for head in heads] == ["a-1", "b-1"]


def test_a_record_of_no_known_domain_is_not_guessed_at():
    with pytest.raises(CannotRun, match="cannot give to a partition"):
        partitions.owner("new/kind", b"")


@pytest.mark.parametrize("count", [1, 5000])
def test_packed_ids_are_found(count):
    ids = sorted(f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}" for number in range(1, count + 1))
    store = MemoryStore(pack_ids(ids, count))
    assert all(one in CountedBefore(store) for one in ids)
    assert ids[0][:8] + "0" * 24 not in CountedBefore(store)
    assert ids[0] not in CountedBefore(MemoryStore())
    assert [one for key, value in store.items() if "/" in key for one in unpack_ids(value)] == ids
