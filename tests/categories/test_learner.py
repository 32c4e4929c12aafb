from functools import cache

import pytest
from msgspec import structs

from mailstencil.models.categories.classifier import Classifier, Model, starter_weights
from mailstencil.models.categories.dataset import example_of, labelled_mail_of
from mailstencil.models.categories.learner import LIMITS, PERSON_PAUSE, WEAK_NEWS, WEAK_PAUSE, Learner
from mailstencil.models.categories.starter.material import read_drafts
from mailstencil.models.categories.starter.variants import Variants
from mailstencil.models.categories.training import fit, judge_example
from mailstencil.models.errors import BadInput
from mailstencil.models.learn_stage import LearnStage
from mailstencil.models.state import State
from mailstencil.schemas.learning import Example, Vector
from tests.categories.stream import FLIGHT, HIVE, RECEIPT, Stream, shape
from tests.support import MemoryStore

NOW = 10**12


def example_from(template, mail, category):
    return structs.replace(example_of([labelled_mail_of(mail, template, category)]), template=template)


def example(template, lines=HIVE, category="bees", **changes):
    return structs.replace(example_from(template, shape(lines), category), **changes)


def learner(*examples):
    made = Learner(State(MemoryStore()))
    for one in examples:
        made.take(one)
    return made


@cache
def written():
    """The English example mails, each as a template of its own sender."""
    drafts = [draft for draft in read_drafts() if draft.language == "en"]
    dress = Variants((), (), seed=1).to_shape
    return [example_from(f"{n}-t", dress(draft), draft.category) for n, draft in enumerate(drafts)]


def accuracy(weights, examples):
    model = Model(weights)
    return sum(judge_example(model, one)[0].category == one.category for one in examples) / len(examples)


@pytest.mark.parametrize(("lines", "category"), [(HIVE, "bees"), (RECEIPT, "service")])
def test_a_few_labels_move_another_sender_with_like_wording(lines, category):
    stream = Stream()
    other = (*lines[:-1], "With kind regards from all of us")
    assert stream.mail(other, 5, sender="hello@fourth.example").category != category
    for name in ("first", "second", "third"):
        stream.label(stream.mail((*lines, f"The {name} team"), 4, sender=f"mail@{name}.example").template, category)
    stream.classifier.use(fit(learner(*stream.examples).examples()))
    moved = stream.mail(other, sender="hello@fourth.example")
    assert (moved.category, moved.basis) == (category, "template")
    assert stream.mail(FLIGHT, sender="mail@air.example").category == "travel"


def test_peoples_labels_outweigh_weak_ones():
    weak = [example(f"{n}-t", RECEIPT, "purchase", source="rule") for n in range(20)]
    people = [example(f"p{n}-t", RECEIPT, "service") for n in range(3)]
    assert Classifier(fit(weak + people)).score(shape(RECEIPT)).category == "service"


def test_people_teach_the_offer_model():
    lines = ("A coupon for the honey stall", "Free gift: one candle")
    before = Classifier().explain(shape(lines)).offer
    after = Classifier(fit([example(f"{n}-t", lines, "marketing", offer=False) for n in range(3)])).explain(
        shape(lines)
    )
    assert before > 0.7 > 0.3 > after.offer


def test_a_run_of_one_class_does_not_drag_the_rest():
    run = [one for one in written() if one.category == "marketing"]
    rest = [one for one in written() if one.category != "marketing"]
    assert accuracy(fit(run), rest) >= accuracy(starter_weights(), rest) - 0.02


def test_one_sender_with_wrong_weak_labels_cannot_wear_the_model_down():
    wrong = [structs.replace(e, template=f"big-{e.template}", category="event", source="markup") for e in written()]
    flooded = learner(*wrong)
    assert len(flooded.examples()) == LIMITS["weak"][0]
    assert accuracy(fit(flooded.examples()), written()) >= accuracy(starter_weights(), written()) - 0.02


def test_restart_replay_order_and_corrections_leave_the_same_weights():
    examples = [example("a-t"), example("b-t", FLIGHT, "event", source="markup"), example("c-t", RECEIPT, None)]
    store = MemoryStore()
    for one in [structs.replace(examples[0], category="wasps"), *examples[::-1], *examples]:
        restarted = Learner(State(store))
        restarted.take(one)
        store.apply(restarted.state.take_changes())
    weights = fit(Learner(State(store)).examples(), time=NOW)
    assert weights == fit(examples, time=NOW)
    assert (weights.categories[8:], weights.parent, weights.examples) == (("bees",), starter_weights().version, 2)


def test_a_version_is_due_soon_after_a_label_and_late_after_weak_ones():
    first, stage = example("a-t"), LearnStage(MemoryStore())
    stage.take(first, NOW)
    assert stage.due(NOW)
    work = stage.begin(NOW)
    stage.end(work, work.run(), NOW)
    stage.take(first, NOW)
    assert not stage.due(NOW + WEAK_PAUSE)
    for n in range(WEAK_NEWS):
        stage.take(structs.replace(first, template=f"{n}-t", source="rule"), NOW)
    assert [stage.due(NOW + pause) for pause in (PERSON_PAUSE, WEAK_PAUSE)] == [False, True]
    stage.take(structs.replace(first, category="other"), NOW)
    assert [stage.due(NOW + pause) for pause in (1, PERSON_PAUSE)] == [False, True]


def test_with_nothing_to_learn_the_base_stays():
    assert fit([]) == fit([example("a-t", category=None)]) == starter_weights()


def test_memory_is_bounded_and_weak_labels_push_out_no_person():
    first = example("a-t")
    stage = learner(first, *(structs.replace(first, template=f"{n}-t", source="rule") for n in range(200)))
    assert first in stage.examples()
    assert len(stage.state.scan("learn/example/")) == 1 + LIMITS["weak"][1]


def test_examples_can_be_withdrawn_forgotten_and_rolled_back():
    stage = learner(*(example(f"{name}-t", time=time) for time, name in enumerate("abcd")))
    stage.roll_back(2)
    assert not stage.due(NOW)
    stage.take(Example(template="a-t"))
    stage.forget("b")
    assert [one.template for one in stage.examples()] == ["c-t"]
    assert stage.due(NOW)


@pytest.mark.parametrize(
    "damage",
    [
        {"template": ""},
        {"category": "offer"},
        {"mails": [Vector(b"abcd", b"\xff\x7f")]},
        {"mails": [Vector(b"abcd", b"")]},
        {"traits": Vector(b"abc", b"")},
    ],
)
def test_a_damaged_example_is_refused(damage):
    stage = learner()
    with pytest.raises(BadInput):
        stage.take(structs.replace(example("a-t"), **damage))
    assert stage.state.take_changes() == {}


def test_a_model_may_have_only_the_users_categories():
    examples = [example("a-t"), example("b-t", RECEIPT, "shopping"), example("c-t", FLIGHT, "travel")]
    weights = fit(examples, categories=["bees", "shopping", "travel"])
    assert weights.categories == ("bees", "shopping", "travel")
    assert accuracy(weights, examples) == 1
