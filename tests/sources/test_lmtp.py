"""`mailstencil lmtp`, alone and behind a real Postfix. POSTFIX_MAILS=2000 makes the run with a killed broker longer."""

import json
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from mailstencil.streams.kafka.broker import LocalBroker, free_port
from tests.kafka.fixtures import Kafka, wait_for
from tests.sources.running import Running, receipt
from tests.sources.servers import Postfix

MAILS = int(os.environ.get("POSTFIX_MAILS", "90"))


def port_of(lmtp):
    return int(lmtp.wait_for(lambda: re.search(r"LMTP on 127\.0\.0\.1:(\d+)", lmtp.log), "it to listen")[1])


def deliver(port, *transactions):
    """The codes that answer DATA, for each transaction: its recipients and its bytes as they go over the wire."""
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as replies:

        def ask(line):
            connection.sendall(line)
            while (reply := replies.readline())[3:4] == b"-":
                pass
            return int(reply[:3])

        assert (ask(b""), ask(b"LHLO mx.example.com\r\n")) == (220, 250)
        answers = []
        for recipients, data in transactions:
            assert ask(b"MAIL FROM:<>\r\n") == 250
            taken = [one for one in recipients if ask(f"RCPT TO:<{one}>\r\n".encode()) == 250]
            assert ask(b"DATA\r\n") == 354
            connection.sendall(data + b".\r\n")
            answers.append([ask(b"") for _ in taken])
        assert ask(b"QUIT\r\n") == 221
        return answers


def test_each_recipient_is_answered(kafka, tmp_path):
    people, crowd = ["ann@example.com", "zoë@example.com"], [f"{number}@example.com" for number in range(1001)]
    mail = b"Subject: secret\r\n\r\n" + b"x" * 200_000 + b".\r\n.\r\n.dot\n.\n\xff\r\n"
    stuffed, large = mail.replace(b"\r\n.", b"\r\n.."), b"Subject: x\r\n\r\n" + b"x.\r\n" * 300_000
    with Running(tmp_path, "lmtp", "--port", 0, "--max-mail-mb", 1, "--log-level", "debug", *kafka.flags) as lmtp:
        answers = deliver(
            port_of(lmtp), (people, large), (people, b"x" * (3 << 20) + b"\r\n"), (people, stuffed), (crowd, b"")
        )
        lmtp.stop()
    assert answers == [[552] * 2, [552] * 2, [250] * 2, [250] * 1000]
    records = {record.value(): json.loads(dict(record.headers())["recipients"]) for record in kafka.read("raw", 2)}
    assert records == {mail: people, b"": crowd[:1000]}
    assert not re.search("example.com|secret", lmtp.log)


def test_without_kafka_mail_is_put_off(tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with Running(tmp_path, "lmtp", "--port", 0, "--broker", f"127.0.0.1:{unanswered.getsockname()[1]}") as lmtp:
            assert deliver(port_of(lmtp), (["a@example.com", "b@example.com"], b"Subject: x\r\n")) == [[451, 451]]
            assert lmtp.log.count("cannot reach Kafka") == 1


def test_no_mail_from_postfix_is_lost_while_the_broker_is_killed(broker, tmp_path):
    if broker is None:
        pytest.skip("needs real Kafka")
    deliveries = [([f"p{number}@example.com", "Hidden+x@example.com"], receipt(number)) for number in range(MAILS)]
    before, during, after = (deliveries[start::3] for start in range(3))
    with ExitStack() as stack:
        lmtp_port, own = free_port(), LocalBroker(tmp_path / "broker", free_port())  # others need theirs alive
        postfix = stack.enter_context(closing(Postfix(lmtp_port)))
        stack.callback(own.stop)
        own.start()
        postfix.start()
        kafka = stack.enter_context(closing(Kafka(f"127.0.0.1:{own.port}", tmp_path)))
        lmtp = stack.enter_context(Running(tmp_path, "lmtp", "--port", lmtp_port, *kafka.flags))
        kafka.worker("--no-header-recipients", wait=False)
        port_of(lmtp)
        postfix.send(before)
        kafka.events(1)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(postfix.send, during)
            own.process.kill()
            own.process.wait()
            sending.result()
        postfix.send(after)
        lmtp.wait_for(lambda: not postfix.queued("incoming", "active"), "the mail to be put off")
        assert "451 4.4.1" in postfix.log
        own.start()
        wait_for(lambda: postfix.retry() == 0, "Postfix's queue to empty", pause=1)
        wanted = {(f"<{number}@shop.example>", one) for number, (people, _) in enumerate(deliveries) for one in people}

        def all_events():
            events = kafka.events()
            return {(event["message_id"], event["recipient"]) for event in events} >= wanted and events

        events = kafka.wait_for(all_events, "an event for each recipient of each mail")
        assert "status=bounced" not in postfix.log
    assert len({event["id"] for event in events}) == len(wanted)
    assert any(event["published"] for event in events)
