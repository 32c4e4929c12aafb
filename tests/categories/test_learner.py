from functools import cache

import pytest
from msgspec import structs

from mailstencil.models.categories import examples as store
from mailstencil.models.categories.classifier import Classifier, Model, starter_weights
from mailstencil.models.categories.dataset import example_of, labelled_mail_of
from mailstencil.models.categories.publishing import Publication
from mailstencil.models.categories.starter.material import read_drafts
from mailstencil.models.categories.starter.variants import Variants
from mailstencil.models.categories.training import fit, judge_example
from mailstencil.models.errors import BadInput
from mailstencil.models.learn_stage import PERSON_PAUSE, UNPUBLISHED, WEAK_NEWS, WEAK_PAUSE, LearnStage
from mailstencil.schemas.learning import Example, Vector
from mailstencil.schemas.versions import Promote, RollBack, Unlearn
from tests.categories.stream import FLIGHT, HIVE, LETTER, RECEIPT, Stream, shape
from tests.support import MemoryStore

NOW = 10**12


def example_from(template, mail, category):
    return structs.replace(example_of([labelled_mail_of(mail, template, category)]), template=template)


def example(template, lines=HIVE, category="bees", **changes):
    return structs.replace(example_from(template, shape(lines), category), **changes)


def publish(stage, *requests, now=NOW):
    """The weights in use once these requests are in a version."""
    for one in requests:
        stage.take(one, now)
    work = stage.begin(now)
    work.job.run()
    stage.end(work, now)
    return stage.current() or starter_weights()


def taught(*requests):
    return publish(LearnStage(MemoryStore()), *requests)


def category_of(weights, lines):
    return Classifier(weights).score(shape(lines, sender="mail@stranger.example")).category


@cache
def written():
    """The English example mails, each as a template of its own sender."""
    drafts = [draft for draft in read_drafts() if draft.language == "en"]
    dress = Variants((), (), seed=1).to_shape
    return [example_from(f"{n}-t", dress(draft), draft.category) for n, draft in enumerate(drafts)]


def accuracy(weights, examples):
    model = Model(weights)
    return sum(judge_example(model, one)[0].category == one.category for one in examples) / len(examples)


@pytest.mark.parametrize(("lines", "shared", "category"), [(HIVE, 2, "bees"), (RECEIPT, 4, "service")])
def test_a_few_labels_move_another_sender_with_like_wording(lines, shared, category):
    """The surer the model is of something else, the more wording the two must share."""
    stream = Stream()
    other = (*lines[:shared], "With kind regards from all of us")
    assert stream.mail(other, 5, sender="hello@fourth.example").category != category
    for name in ("first", "second", "third"):
        stream.label(stream.mail((*lines, f"The {name} team"), 4, sender=f"mail@{name}.example").template, category)
    stream.classifier.use(taught(*stream.examples))
    moved = stream.mail(other, sender="hello@fourth.example")
    assert (moved.category, moved.basis) == (category, "template")
    assert stream.mail(FLIGHT, sender="mail@air.example").category == "travel"


def test_peoples_labels_outweigh_weak_ones():
    weak = [example(f"{n}-t", RECEIPT, "purchase", source="rule") for n in range(20)]
    people = [example(f"p{n}-t", RECEIPT, "service") for n in range(3)]
    assert category_of(fit(weak + people), RECEIPT) == category_of(taught(*weak, *people), RECEIPT) == "service"


@pytest.mark.parametrize("learn", [fit, lambda examples: taught(*examples)])
def test_people_teach_the_offer_model(learn):
    lines = ("A coupon for the honey stall", "Free gift: one candle")
    before = Classifier().explain(shape(lines)).offer
    after = Classifier(learn([example(f"{n}-t", lines, "marketing", offer=False) for n in range(3)])).explain(
        shape(lines)
    )
    assert before > 0.7 > 0.3 > after.offer


def test_a_run_of_one_class_does_not_drag_the_rest():
    run = [one for one in written() if one.category == "marketing"]
    rest = [one for one in written() if one.category != "marketing"]
    assert accuracy(fit(run), rest) >= accuracy(starter_weights(), rest) - 0.02


def test_one_sender_with_wrong_weak_labels_cannot_wear_the_model_down():
    wrong = [structs.replace(e, template=f"big-{e.template}", category="event", source="markup") for e in written()]
    weights = taught(*wrong)
    assert weights.examples == store.PER_SENDER
    assert accuracy(weights, written()) >= accuracy(starter_weights(), written()) - 0.02


def test_restarts_and_replays_leave_the_same_weights_and_need_no_refit(monkeypatch):
    examples = [example(f"{n}-t") for n in range(3)] + [example(f"r{n}-t", RECEIPT, "service") for n in range(3)]
    expected, kept = taught(*examples), MemoryStore()
    monkeypatch.setattr(Publication, "_replay", None)
    for one in [*examples, *examples]:
        restarted = LearnStage(kept)
        restarted.take(one, NOW)
        restarted.learn()
        kept.apply(restarted.state.take_changes())
    assert kept.get(UNPUBLISHED)
    assert publish(LearnStage(kept)) == expected
    assert (expected.categories[8:], expected.parent, expected.examples) == (("bees",), starter_weights().version, 6)


@pytest.mark.parametrize("back", ["removed", "forgotten", "corrected"])
def test_what_is_taken_back_leaves_no_trace(back):
    stage, right = LearnStage(MemoryStore()), [example(f"{n}-t", RECEIPT, "service") for n in range(3)]
    assert "wasps" in publish(stage, example("x-t", category="wasps", declared=True), *right).categories
    last = {"removed": Example(template="x-t"), "forgotten": Unlearn(domain="x"), "corrected": example("x-t")}[back]
    assert publish(stage, last).version == taught(*right, last).version


def test_a_label_against_a_confident_model_needs_other_senders():
    stage = LearnStage(MemoryStore())
    alone = publish(stage, *(example(f"one-{n}", RECEIPT, "service") for n in range(4)))
    assert alone.mail == starter_weights().mail and stage.registry().versions[-1].waiting == 4
    unlike = publish(stage, example("two-t", FLIGHT, "service"), example("three-t", LETTER, "service"))
    assert category_of(unlike, RECEIPT) == "purchase"
    supported = publish(stage, *(example(f"{n}-t", RECEIPT, "service") for n in range(2)))
    assert (category_of(supported, RECEIPT), category_of(supported, FLIGHT)) == ("service", "travel")


def test_a_new_category_spreads_once_declared_or_given_to_several_templates():
    two = [example(f"{n}-t", RECEIPT, "purchse") for n in range(2)]
    assert "purchse" not in taught(*two).categories
    for weights in (
        taught(*(example(f"{n}-t") for n in range(3))),
        taught(example("a-t", declared=True)),
        publish(LearnStage(MemoryStore(), ["bees"]), example("a-t")),
    ):
        assert (category_of(weights, HIVE), category_of(weights, RECEIPT)) == ("bees", "purchase")


def test_labels_are_predicted_before_they_are_learned():
    stage = LearnStage(MemoryStore())
    publish(stage, example("a-t", RECEIPT, "purchase"), example("b-t", declared=True), example("c-t"))
    publish(stage, example("c-t", (*HIVE, "Newer mail with the same label")))
    version = stage.registry().versions[-1]
    assert (version.accuracy, version.predicted) == (0.667, 3)


def test_a_worse_version_is_held_until_promoted_and_other_labels_go_on():
    stage = LearnStage(MemoryStore())
    wrong = [structs.replace(one, category="event") for one in written() if one.category == "travel"]
    wrong += [structs.replace(one, template=f"{n}{one.template}") for one in wrong for n in "ab"]
    serving = publish(stage, *wrong, example("hive-t", declared=True))
    held = stage.registry().versions[-1]
    assert "starter mails of `travel`" in held.held and held.version != serving.version
    assert (category_of(serving, FLIGHT), category_of(serving, HIVE)) == ("travel", "bees")
    with pytest.raises(BadInput):
        stage.take(RollBack(version=held.version), NOW)
    stage.take(Promote(version=held.version), NOW + 1)
    assert stage.current().version == held.version and not stage.registry().versions[-1].held
    refitted = publish(stage, Example(template="hive-t"), now=NOW + 2)
    assert accuracy(refitted, wrong) > 0.8 > 0.2 > accuracy(serving, wrong)


def test_a_version_that_unlearns_earlier_labels_is_held():
    stage = LearnStage(MemoryStore())
    publish(stage, *(example(f"a{n}-t", category="service") for n in range(3)))
    serving = publish(stage, *(example(f"b{n}-t", category="event") for n in range(12)))
    assert "earlier labels" in stage.registry().versions[-1].held
    assert category_of(serving, HIVE) == "service"


@pytest.mark.parametrize("during_a_fit", [False, True])
def test_removing_one_held_label_has_the_others_checked_again(during_a_fit):
    stage = LearnStage(MemoryStore())
    publish(stage, *(example(f"a{n}-t", category="service") for n in range(3)))
    publish(stage, *(example(f"b{n}-t", category="event") for n in range(8)))
    first, work = stage.registry().versions[-1], stage.begin(NOW) if during_a_fit else None
    stage.take(Example(template="b0-t"), NOW)
    if work:
        work.job.run()
        stage.end(work, NOW)
    publish(stage)
    assert first.held and [one.examples for one in stage.registry().versions if one.held] == [first.examples - 1]
    assert publish(stage, *(Example(template=f"b{n}-t") for n in range(1, 7))).examples == 4
    assert not any(one.held for one in stage.registry().versions)


def test_a_version_is_due_soon_after_a_label_and_late_after_weak_ones():
    first, stage = example("a-t"), LearnStage(MemoryStore())
    stage.take(first, NOW)
    assert stage.due(NOW)
    publish(stage)
    stage.take(first, NOW)
    assert not stage.due(NOW + WEAK_PAUSE)
    for n in range(WEAK_NEWS):
        stage.take(structs.replace(first, template=f"{n}-t", source="rule"), NOW)
    assert [stage.due(NOW + pause) for pause in (PERSON_PAUSE, WEAK_PAUSE)] == [False, True]
    stage.take(structs.replace(first, category="other"), NOW)
    assert [stage.due(NOW + pause) for pause in (1, PERSON_PAUSE)] == [False, True]


def test_with_nothing_to_learn_the_base_stays():
    assert fit([]) == fit([example("a-t", category=None)]) == starter_weights()


def test_weak_labels_are_bounded_and_peoples_are_not(monkeypatch):
    monkeypatch.setitem(store.KEPT, "weak", 10)
    first, stage = example("a-t"), LearnStage(MemoryStore())
    for source, count in (("person", 2100), ("rule", 30)):
        for n in range(count):
            stage.take(structs.replace(first, template=f"{source}{n}-t", source=source), NOW)
    assert len(stage.state.scan(store.EXAMPLES)) == len(stage.state.scan(store.SENDERS)) == 2110


def test_a_label_that_was_rolled_back_does_not_return_with_newer_mail():
    stage = LearnStage(MemoryStore())
    publish(stage, example("a-t", declared=True, time=5))
    stage.take(RollBack(version=None), NOW)
    assert not stage.due(NOW + WEAK_PAUSE)
    assert publish(stage, example("a-t", (*HIVE, "More"), declared=True, time=5)) == starter_weights()
    assert "bees" in publish(stage, example("a-t", declared=True, time=6)).categories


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
    stage = LearnStage(MemoryStore())
    with pytest.raises(BadInput):
        stage.take(structs.replace(example("a-t"), **damage), NOW)
    assert stage.state.take_changes() == {}


def test_a_model_may_have_only_the_users_categories():
    examples = [example("a-t"), example("b-t", RECEIPT, "shopping"), example("c-t", FLIGHT, "travel")]
    weights = fit(examples, categories=["bees", "shopping", "travel"])
    assert weights.categories == ("bees", "shopping", "travel")
    assert accuracy(weights, examples) == 1
