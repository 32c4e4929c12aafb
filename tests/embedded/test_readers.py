"""Reading in other processes gives what reading here does."""

import multiprocessing

from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas.mail import Mail, Rejected
from mailstencil.schemas.settings import Settings
from mailstencil.streams.demo import generate
from mailstencil.streams.embedded import reading, shape_packing
from mailstencil.streams.embedded.readers import MOST_READERS, read_in_parallel

LOGIC = Logic(Settings(), Keys("readers"))


def mails(count):
    found = [Mail(raw=mail.raw, origin=f"#{n}", time=n, ref="r" * (n % 2)) for n, mail in enumerate(generate(count))]
    found[3:3] = Rejected(origin="a.pst", cause="not a mail"), Mail(raw=b"", origin="caf\udce9", time=0)
    return found


def read_alone(mails):
    return [LOGIC.read(mail) if isinstance(mail, Mail) else mail for mail in mails]


def test_shapes_and_their_sources_keep_their_order(monkeypatch):
    monkeypatch.setattr(reading, "BATCH_MAILS", 7)
    given = mails(100)
    for batches in (reading.read_here(LOGIC, given), read_in_parallel(LOGIC, given, 3)):
        pairs = [(batch.source(index), shape) for batch in batches for index, shape in enumerate(batch.shapes)]
        assert pairs == list(zip(given, read_alone(given), strict=True))


def test_no_more_readers_start_than_can_help():
    assert [len(multiprocessing.active_children()) for _ in read_in_parallel(LOGIC, mails(5), 600)] == [MOST_READERS]


def test_a_batch_ends_at_its_size_and_a_larger_mail_goes_alone(monkeypatch):
    monkeypatch.setattr(reading, "BATCH_BYTES", 10)
    given = [Mail(raw=b"x" * size, origin="", time=0) for size in (11, 4, 6, 1, 30, 10)]
    assert [[len(mail.raw) for mail in batch] for batch in reading.batches(given)] == [[11], [4, 6], [1], [30], [10]]


def test_packed_batches_send_what_is_shared_once_and_forget_it_in_time(monkeypatch):
    monkeypatch.setattr(shape_packing, "REMEMBERED_BYTES", 150_000)
    packer, unpacker, given = shape_packing.Packer(), shape_packing.Unpacker(), mails(40)
    sent = []
    for _ in range(12):
        sent.append(packer.pack(read_alone(given)))
        assert unpacker.unpack(sent[-1]) == read_alone(given)
    assert len(sent[1].pickled) < len(sent[0].pickled) / 2
    assert any(batch.memo_cleared for batch in sent)
