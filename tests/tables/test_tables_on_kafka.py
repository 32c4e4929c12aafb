import gzip
import json

import pytest


def test_tables_are_cleaned_on_kafka(kafka):
    worker = kafka.worker()
    page = b"<table><tr><td>Home<td>Help<td>Contact<tr><td>Total<td><td>$12.00</table>"
    long = "".join(f"Lamp,{number},{'9' * 4000}\n" for number in range(600)).encode()
    kafka.send(
        "tables.raw",
        [
            b'{"cells": ["Tax", "$1.00"]}\nnot JSON\n',
            gzip.compress(b"<p>" + b" " * (17 << 20)),
            (page, {"key": b"page", "headers": {"ref": "p-1"}}),
            (gzip.compress(long), {"key": b"long"}),
        ],
    )
    kafka.settle("tables.raw")
    by_key = {}
    for message in kafka.read("tables.clean"):
        assert len(message.value()) < 1_000_000
        by_key.setdefault(message.key(), []).append(json.loads(message.value()))
    assert by_key.keys() == {b"page", b"long"}
    [table] = by_key[b"page"]
    assert (table["ref"], table["rows"], table["dropped"]) == ("p-1", [["Total", "", "$12.00"]], [0])
    assert [int(row[1]) for table in by_key[b"long"] for row in table["rows"]] == list(range(600))
    assert len({table["id"] for table in by_key[b"long"]}) == len(by_key[b"long"]) > 2
    causes = sorted(dict(letter.headers())["mailstencil-cause"] for letter in kafka.read("dead-letters", 2))
    assert [cause[:22] for cause in causes] == [b"it unpacks to over 16 ", b"line 2: not valid JSON"]
    assert worker.metric("mailstencil_tables_total") == 2
    assert worker.metric("mailstencil_table_rows_total", verdict="kept") == 601
    assert worker.metric("mailstencil_table_rows_total", verdict="junk") == 1


@pytest.mark.long
def test_kill_9_loses_no_table_and_what_comes_again_is_the_same(kafka):
    def send(numbers):
        sheets = {n: "Home,Help,Contact\n" + "".join(f"Lamp,{n},{row}\n" for row in range(100)) for n in numbers}
        kafka.send("tables.raw", [(text.encode(), {"headers": {"ref": str(n)}}) for n, text in sheets.items()])

    worker = kafka.worker()
    send(range(20))
    kafka.settle("tables.raw")
    send(range(20, 300))
    worker.kill()
    assert kafka.lag("tables.raw"), "the kill came too late to try anything"
    worker = kafka.worker(state=worker.state)
    kafka.settle("tables.raw")
    first = {message.value() for message in kafka.read("tables.clean")}
    tables = [json.loads(value) for value in first]
    assert sorted(int(table["ref"]) for table in tables) == list(range(300))
    assert {(len(table["rows"]), *table["dropped"]) for table in tables} == {(100, 0)}

    # A kill may also fall between the write and the commit. Here it does so for every record.
    worker.kill()
    kafka.rewind("tables.raw")
    kafka.worker()
    kafka.settle("tables.raw")
    assert {message.value() for message in kafka.read("tables.clean", at_least=600)} == first
