"""The learn stage's registry of versions, and fits that overlap with new lessons."""

import asyncio
from types import SimpleNamespace

import pytest
from msgspec import structs

from mailstencil.models.categories.classifier import starter_weights
from mailstencil.models.categories.publishing import Publication
from mailstencil.models.categories.retention import DAYS, IN_LAST_DAY, LATEST, kept_versions
from mailstencil.models.categories.vectors import pack
from mailstencil.models.errors import BadInput
from mailstencil.models.learn_stage import PERSON_PAUSE, WEIGHTS, LearnStage
from mailstencil.schemas import Settings
from mailstencil.schemas.learning import Example
from mailstencil.schemas.mail import DAY
from mailstencil.schemas.versions import Adopt, RollBack, Unlearn, Version
from mailstencil.streams.agents import learn
from tests.support import MemoryStore


def example(number):
    mails = [pack({f"body:word{number}": 1.0})]
    return Example(template=f"d{number}-t", time=number, category="travel", source="person", mails=mails)


def named(version, **changes):
    return structs.replace(starter_weights(), version=version, **changes)


def end(stage, work, weights, now):
    work.job.passed = weights
    stage.end(work, now)


def test_a_label_that_comes_during_a_fit_gets_a_fit_of_its_own():
    stage = LearnStage(MemoryStore())
    stage.take(example(1), 1)
    work = stage.begin(1)
    stage.take(example(2), 2)
    end(stage, work, named("one"), 3)
    assert stage.registry().current == "one" and stage.has_new_labels()
    end(stage, stage.begin(4), named("two"), 4)
    assert stage.registry().current == "two" and not stage.has_new_labels()


def test_a_rollback_during_a_fit_is_not_undone_by_it():
    stage = LearnStage(MemoryStore())
    stage.take(example(1), 1)
    work = stage.begin(1)
    stage.take(RollBack(version=None), 2)
    end(stage, work, named("late"), 3)
    assert stage.current() is None and not stage.has_new_labels()


def test_the_shelf_is_bounded_keeps_the_base_and_survives_a_restart():
    store = MemoryStore()
    stage = LearnStage(store)
    stage.take(Adopt(weights=named("trained")), 0)
    for number in range(60):
        work = stage.begin(number)
        assert work.base == "trained"
        end(stage, work, named(f"v{number}"), number)
        store.apply(stage.state.take_changes())
        stage = LearnStage(store)
    kept = [one.version for one in stage.registry().versions]
    assert kept[:2] == ["trained", "v0"] and kept[-LATEST:] == [f"v{number}" for number in range(60 - LATEST, 60)]
    assert len(kept) <= LATEST + IN_LAST_DAY + 1
    assert store.scan(WEIGHTS, "", 99) == sorted(WEIGHTS + version for version in kept)
    with pytest.raises(BadInput, match="no such version"):
        stage.take(RollBack(version=next(f"v{n}" for n in range(60) if f"v{n}" not in kept)), 99)
    stage.take(RollBack(version="v0"), 99)
    assert stage.current() == named("v0")


def test_a_burst_of_labels_leaves_a_version_of_each_earlier_day():
    times, kept = [day * DAY for day in range(50)] + [50 * DAY + 6000 * n for n in range(200)], []
    for time in times:
        new = Version(version=str(time), source="stream", time=time, examples=0, categories=())
        kept = kept_versions([*kept, new], new.version, time)
    assert [one.time // DAY for one in kept if one.time < 50 * DAY] == list(range(50 - DAYS, 50))
    assert len(kept) <= DAYS + IN_LAST_DAY + LATEST + 1


def test_forgetting_the_only_sender_brings_back_the_starter_model():
    stage = LearnStage(MemoryStore())
    for lesson, learned in ((example(1), True), (Unlearn(domain="d1"), False)):
        stage.take(lesson, 1)
        work = stage.begin(1)
        work.job.run()
        stage.end(work, 1)
        assert (stage.current() is not None) == learned


@pytest.mark.parametrize("fault", ["raises", "too large"])
def test_a_fit_that_cannot_be_used_stops_no_worker_and_is_not_tried_for_ever(fault, monkeypatch, caplog):
    if fault == "raises":
        monkeypatch.setattr(Publication, "run", lambda _: 1 / 0)
    else:
        monkeypatch.setattr(Publication, "run", lambda job: setattr(job, "passed", named("large")))
        monkeypatch.setattr(learn, "MODEL_BYTES", 1000)
    store = MemoryStore()
    stage = LearnStage(store)
    stage.take(example(1), 1)
    store.apply(stage.state.take_changes())
    step = learn.Learn(SimpleNamespace(logic=SimpleNamespace(settings=Settings())), 0, store)

    async def poll():
        while step._stage.has_new_labels():
            output = step.poll()
            store.apply(output.changes)
            await asyncio.sleep(0.01)
        return output

    output = asyncio.run(poll())
    assert not output.records and "version of the models" in caplog.text
    assert not LearnStage(store).has_new_labels()


@pytest.mark.parametrize("rolled_back", [False, True])
def test_a_version_on_an_older_starter_is_fitted_again_unless_it_was_chosen(rolled_back):
    store = MemoryStore()
    old = LearnStage(store)
    old.take(example(1), 0)
    for name in ("one", "two"):
        end(old, old.begin(1), named(name, parent="starter-older"), 1)
    if rolled_back:
        old.take(RollBack(version="one"), 2)
    store.apply(old.state.take_changes())
    stage = LearnStage(store)
    stage.take(example(1), 3)  # one that it has already must not use up the check
    assert not stage.due(3 + PERSON_PAUSE)
    stage.take(structs.replace(example(2), category=None, source=None), 3)
    assert stage.due(3 + PERSON_PAUSE) != rolled_back
    if not rolled_back:
        work = stage.begin(3)
        work.job.run()
        stage.end(work, 3)
        assert (stage.current().parent, stage.current().examples) == (starter_weights().version, 1)
        store.apply(stage.state.take_changes())
        stage = LearnStage(store)
        stage.take(structs.replace(example(3), category=None, source=None), 4)
        assert not stage.due(4 + PERSON_PAUSE)
