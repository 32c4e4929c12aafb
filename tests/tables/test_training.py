from random import Random

import pytest
from msgspec import json, structs
from river.naive_bayes import MultinomialNB

from mailstencil.models.errors import CannotRun
from mailstencil.models.tables import RowFilter, is_junk
from mailstencil.models.tables.evaluation import cross_validate, evaluate
from mailstencil.models.tables.examples import example_rows
from mailstencil.models.tables.features import paper_tokens
from mailstencil.models.tables.rules import RuleLabeller
from mailstencil.models.tables.training import LabelledRow, Reservoir, train

LONG = ["A cell of some length here", "and another beside it"]


@pytest.mark.parametrize(
    ("cells", "junk"),
    [
        (LONG, False),
        (["", " ".join(LONG)], False),
        ([" ".join(LONG), "NULL", ""], True),
        (["a" * 200, "b" * 199], False),
        (["a" * 200, "b" * 200], True),
        (["a" * 20, "b" * 19], False),
        (["a" * 20, "b" * 18], True),
        ([*LONG, "&nbsp;"], True),
        ([*LONG, "<br>"], True),
    ],
)
def test_the_papers_rules(cells, junk):
    assert RuleLabeller().label(cells) is junk


@pytest.mark.parametrize(
    ("toml", "cause"),
    [("[[rule]]\nname='a'", "no condition"), ("[[rule]]\nname='a'\nmatches='('", "bad pattern"), ("x=1", "`x`")],
)
def test_bad_rules_are_named(toml, cause):
    with pytest.raises(CannotRun, match=cause):
        RuleLabeller(toml)


def test_the_stored_paper_model_answers_as_river_does():
    examples, bayes = [LabelledRow(*row) for row in example_rows(Random(0), 300)], MultinomialNB()
    for cells, junk in examples[:200]:
        bayes.learn_one(paper_tokens(cells), junk)
    stored = RowFilter.from_json(json.encode(train(examples[:200], "paper")))
    for cells, _ in examples[200:]:
        assert stored.scores([cells]) == [pytest.approx(bayes.predict_proba_one(paper_tokens(cells))[True], abs=1e-3)]


def test_the_sample_is_bounded_and_balanced():
    sample = Reservoir(100)
    for number in range(3000):
        sample.add(LabelledRow([str(number)], number % 100 == 0))
    assert len(sample.all()) == 80
    assert sorted(example.junk for example in sample.balanced()) == [False] * 30 + [True] * 30
    assert max(int(cells[0]) for cells, junk in sample.all() if not junk) > 2000


def test_the_papers_confusion_matrix_gives_its_published_measures():
    result = evaluate([(0.0, False)] * 8648 + [(1.0, False)] * 1409 + [(0.0, True)] * 3359 + [(1.0, True)] * 41551)
    assert (result.correct, result.kappa) == pytest.approx((0.913257, 0.7302), abs=1e-4)
    assert structs.astuple(result.useful)[:6] == pytest.approx((0.86, 0.075, 0.72, 0.86, 0.784, 0.735), abs=1e-3)
    assert structs.astuple(result.weighted)[:6] == pytest.approx((0.913, 0.128, 0.922, 0.913, 0.916, 0.735), abs=1e-3)


def test_errors_and_areas():
    result = evaluate([(0.1, False), (0.4, False), (0.35, True), (0.8, True)])
    assert (result.junk.roc_area, result.junk.prc_area) == pytest.approx((3 / 4, 5 / 6))
    assert (result.mean_absolute_error, result.relative_absolute_error) == pytest.approx((0.3375, 0.675))
    assert result.root_relative_squared_error == pytest.approx(2 * result.root_mean_squared_error)


def test_cross_validation_cannot_remember():
    examples = [LabelledRow([f"only{number}"], number % 2 == 0) for number in range(200)]
    result = cross_validate(examples, "paper")
    assert (result.instances, result.correct) == (200, 0.5)


def test_a_users_labels_overrule_the_starter_and_leave_the_rest():
    examples = [LabelledRow(["Sponsored", f"Brand{n}", f"${n}.00"], True) for n in range(30)]
    examples += [
        LabelledRow([name, f"Brand{n}", f"${n}.00"], False) for n in range(10) for name in ("Lamp", "Desk", "Rug")
    ]
    rows = [
        ["Sponsored", "Brand99", "$5.00"],
        ["Chair", "Brand99", "$5.00"],
        ["Home", "Help"],
        ["Peru", "Lima", "1821"],
    ]
    scores = RowFilter(train(examples, "traits")).scores(rows, alone=True)
    assert not is_junk(rows[0])
    assert [score > 0.5 for score in scores] == [True, False, True, False]
