"""What `streams/kafka/step.py` promises to whoever adds a step."""

from tests.support import records

FLAGS = ["--app", "tests.kafka.trial_steps"]


def test_a_step_survives_its_own_faults_and_a_lost_disk(kafka):
    def counts(at_least):
        return [message.value().decode() for message in kafka.read("counts", at_least)]

    worker = kafka.worker(*FLAGS)
    kafka.send("words", [b"a", b"raise", b"b", b"swell", b"later"])
    assert counts(4) == ["1 a", "2 b", "3 later", "due/later"]
    raised, swollen = records("dead-letters", *kafka.flags)
    assert raised["bug"] and raised["cause"].startswith("a bug in mailstencil: KeyError at trial_steps.py")
    assert not swollen["bug"] and "makes a record of 9,437,184 bytes" in swollen["cause"]

    worker.kill()
    kafka.send("marks", [b"?", b"!", b"\xff"], key=b"mark")
    kafka.send("words", [b"c"])
    worker = kafka.worker(*FLAGS)
    assert counts(5)[4:] == ["4 c!"], "the state is recovered, and the broadcast heard, before any record is taken"
    assert f"Skipped {kafka.prefix}.marks/0/2" in worker.log

    kafka.send("marks", [b"."], key=b"mark")
    kafka.wait_for(lambda: kafka.send("words", [b"d"]) or counts(0)[-1].endswith("d."), "the broadcast to be followed")
