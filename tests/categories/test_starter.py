from collections import defaultdict
from itertools import islice

import pytest

from mailstencil.models.categories.classifier import Classifier, Model, starter_weights
from mailstencil.models.categories.dataset import example_of, labelled_mail_of
from mailstencil.models.categories.offers import MAIL_THRESHOLD
from mailstencil.models.categories.phrases import shipped_phrases
from mailstencil.models.categories.starter.build import build
from mailstencil.models.categories.starter.material import material_digest, read_drafts
from mailstencil.models.categories.starter.rehearsal import build_examples, rehearsal, starter_examples
from mailstencil.models.categories.training import judge_example
from mailstencil.models.mail.reader import Reader
from mailstencil.schemas import Settings
from mailstencil.schemas.event import CATEGORIES
from mailstencil.schemas.mail import Mail
from tests.categories.stream import KEYS, shape
from tests.support import labelled_mail, needs_shared

STALE = "run `python -m mailstencil.streams.starter`"


def test_the_shipped_model_was_built_from_this_material():
    assert starter_weights().version == f"starter-{material_digest()}", STALE


def test_a_small_rebuild_agrees_with_the_shipped_model():
    book, weights = build(times=1)
    assert book == shipped_phrases(), STALE
    models = Model(weights), Model(starter_weights())
    labels = [{judge_example(model, example)[0].category for model in models} for example in rehearsal()]
    assert sum(len(both) == 1 for both in labels) >= 0.93 * len(labels), STALE


def test_the_shipped_examples_are_those_of_the_material():
    assert starter_examples(statements=True)[:100] == list(islice(build_examples(), 100)), STALE
    assert len(starter_examples(statements=False)) == len(list(read_drafts())), STALE


def test_the_material_covers_ten_languages_and_names_no_real_sender():
    drafts = list(read_drafts())
    covered = {(draft.language, draft.category) for draft in drafts}
    languages = ("en", "de", "fr", "es", "pt", "zh", "ja", "ko", "ru", "tr")
    assert covered >= {(language, name) for language in languages for name in CATEGORIES}
    assert all(draft.sender_address.endswith(".example") for draft in drafts if draft.sender_address)


@pytest.mark.parametrize(
    ("category", "lines"),
    [
        ("purchase", ["Ihr Paket ist unterwegs", "Ihre Bestellung wurde versandt. Sendungsnummer 0034"]),
        ("finance", ["Virement reçu", "Un virement de 80 € a été crédité sur votre compte courant."]),
        ("travel", ["Tu tarjeta de embarque", "Tu vuelo sale de MAD a las 9:40, puerta 12."]),
        ("service", ["Sua fatura de energia chegou", "A conta de luz vence em 10/04. Consumo: 210 kWh"]),
        ("event", ["See you at the clinic", "Your appointment with the hygienist is on Friday at 9:00."]),
        ("other", ["Reset your password", "This link works for an hour. If you did not request it, ignore it."]),
        ("purchase", ["ご注文の確認", "ご注文ありがとうございます。注文番号 1234。商品を発送しました。"]),
    ],
)
def test_plain_cases(category, lines):
    assert Classifier().score(shape(lines)).category == category


@pytest.mark.parametrize("banner", ["FREE SHIPPING on all orders", "BUY 1 GET 1 FREE", "-40%", "20 € Gutschein"])
def test_a_banner_alone_makes_an_offer(banner):
    assert Classifier().explain(shape(["News for March", "Hello Ann,"]), [banner]).offer >= MAIL_THRESHOLD


def measures(pairs):
    hits, true, given = sum(t and g for t, g in pairs), sum(t for t, _ in pairs), sum(g for _, g in pairs)
    return hits / given, hits / true, 2 * hits / (true + given)


@needs_shared
def test_real_mail_is_labelled_well_and_confidence_is_calibrated():
    reader, model, first = Reader(Settings(), KEYS), Model(starter_weights()), {}
    for row in labelled_mail():
        first.setdefault(row["template"], row)
    results = []
    for row in first.values():
        mail = reader.read(Mail(raw=row["file"].read_bytes(), origin="", time=0))
        results.append((row, *judge_example(model, example_of([labelled_mail_of(mail, "", row["category"])]))))
    f1 = [measures([(row["category"] == c, j.category == c) for row, j, _ in results])[2] for c in CATEGORIES]
    assert sum(f1) / len(f1) >= 0.8
    precision, recall, _ = measures([(row["offer"] == "1", offer >= MAIL_THRESHOLD) for row, _, offer in results])
    assert precision >= 0.9
    assert recall >= 0.6
    gaps = defaultdict(float)
    for row, judgement, _ in results:
        gaps[int(judgement.confidence * 9.999)] += judgement.confidence - (row["category"] == judgement.category)
    assert sum(map(abs, gaps.values())) / len(results) < 0.05  # the expected calibration error
