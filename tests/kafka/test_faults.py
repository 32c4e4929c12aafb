"""The fault suite, short; and proof that it notices when a safeguard is missing."""

import pytest

from tests.kafka import faults
from tests.kafka.fixtures import patched


@pytest.mark.timeout(900)
def test_no_fault_loses_mail_or_doubles_a_count(kafka, broker):
    trial = faults.Trial(kafka, broker, seed=1)
    for fault in faults.FAULTS:
        trial.round(fault, 800)
    assert len(trial.good) > 5000
    assert trial.labelled and trial.bad
    assert trial.repeats, "no mail was replayed, so the watermarks were not tried"


def kill_before_the_commit(trial):
    """Whenever a kill falls, mail comes again: here all of it, so that the test does not depend on luck."""
    trial.kafka.settle()
    for worker in trial.workers:
        worker.kill()
    trial.kafka.rewind("raw")
    trial.workers = [trial.start(worker.state) for worker in trial.workers]


def reject_events_for_a_while(trial):
    trial.kafka.configure("classified", {"max.message.bytes": 100})
    trial.poke()
    trial.kafka.settle()
    trial.kafka.configure("classified", {"max.message.bytes": 8 << 20})


@pytest.mark.long
@pytest.mark.parametrize(
    ("missing", "fault", "harm"),
    [
        ("no_watermarks", kill_before_the_commit, "counts differ"),
        ("no_fencing", faults.freeze, "older state overwrote newer"),
        ("no_acknowledgements", reject_events_for_a_while, "mails were lost"),
        ("no_transactions", lambda trial: faults.reject_writes(trial, "classified"), "mails were lost"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("no_") else "",
)
def test_the_suite_fails_without_a_safeguard(kafka, broker, missing, fault, harm):
    trial = faults.Trial(kafka, broker, seed=2, command=patched(missing))
    with pytest.raises(AssertionError, match=harm):
        for _ in range(5):  # a fault may happen to fall where it does no harm
            trial.round(fault, 600)
