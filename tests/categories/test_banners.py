"""Offers as banners put them, and as OCR misreads them."""

import pytest

from mailstencil.models.categories.classifier import Classifier
from mailstencil.models.categories.offers import MAIL_THRESHOLD, CueFinder
from tests.categories.stream import KEYS, shape

classifier = Classifier()


def is_offer(banner):
    mail, lines = shape(["This week", "Unsubscribe"]), banner.split(" / ")
    cued = CueFinder(classifier.phrases, KEYS).content(mail, lines)
    return bool(cued) and classifier.explain(mail, lines).offer >= MAIL_THRESHOLD


@pytest.mark.parametrize(
    "banner",
    [
        "3O% 0FF / boots",
        "FREEDELIVERY / this weekend",
        "Garden days / -15€",
        "Garden days / - 5 %",
        "Kettle / 39.996 / 29.90€",
        "MID SEASON / SALE",
        "Une trousse / OFFERTE",
        "Zweite Tasse / GRATIS",
        "REBAJAS / de enero",
        "SALDI / invernali",
        "WYPRZEDAŻ",
        "2e artikel / KORTING",
        "全场 / 特价",
        "春の / セール",
    ],
)
def test_a_banner_shows_an_offer(banner):
    assert is_offer(banner)


@pytest.mark.parametrize(
    "banner",
    [
        "Gluten free / bread",
        "SUGAR-FREE",
        "House for sale",
        "Feel free to visit us this spring",
        "Kettle / 29.90€",
        "Small 19.90€ / Large 29.90€",
        "Rooms 80€ - 120€",
        "Humidity 40 - 60%",
        "Open 18.30 / until 10.00",
        "100% cotton",
    ],
)
def test_a_banner_shows_no_offer(banner):
    assert not is_offer(banner)
