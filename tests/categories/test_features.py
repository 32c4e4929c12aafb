import subprocess
import sys
from math import isfinite
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from mailstencil.models.categories.behaviour import behaviour_features, note_action
from mailstencil.models.categories.classifier import Classifier, starter_weights
from mailstencil.models.categories.template_features import note_traffic, profile_features, traffic_features
from mailstencil.models.categories.vectors import is_sound, pack
from mailstencil.models.categories.words import stems
from mailstencil.models.errors import BadInput
from mailstencil.models.facet import template_key
from mailstencil.schemas import Action
from mailstencil.schemas.label_state import Behaviour, LabelProfile, SendTimes
from mailstencil.schemas.learning import Layer
from tests.categories.stream import FLIGHT, KEYS, RECEIPT, Stream, shape
from tests.support import ROOT

classifier = Classifier()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Shipping", "shipped"),
        ("Bestätigung", "BESTAETIGUNG"),
        ("expédition", "expedition"),
        ("€12,50", "$ 3"),
        ("see https://shop.example/secret", "see"),
        ("–30 %", "-15%"),
    ],
)
def test_spellings_share_stems(one, other):
    assert stems(one) == stems(other)


def test_a_range_is_no_discount():
    assert stems("-30%")[0] not in stems("10-30%")


def test_each_zone_has_its_own_bag():
    lines = ["<b>Lantern</b>", "Collect kettles on 3 March 2026", "one two three four five six plain " * 3]
    mail = shape([*lines, '<img src="https://x.example/a.png" alt="walrus">', "Unsubscribe here"], subject="Pumpkin")
    features = classifier.read(mail, ["Harbor 12 April"]).features
    wanted = "subject:pumpkin bold:lantern date:kettl body:plain body:walrus footer:unsubscr body:harbor date:harbor"
    assert set(wanted.split()) <= features.keys()
    assert not {"bold:plain", "date:plain", "footer:plain", "body:unsubscr", "body:on"} & features.keys()


def test_symbols_and_headers_are_features():
    mail = shape(
        ["Visa, $9, LHR"], subject="Re: really?!", In_Reply_To="<a@b.example>", List_Post="<mailto:a@b.example>"
    )
    wanted = {"money", "card names", "airport codes", "Re in the subject", "? in the subject", "! in the subject"}
    assert wanted | {"In-Reply-To header", "discussion list"} <= classifier.read(mail).features.keys()


def test_level_one_knows_nothing_of_the_sender():
    one, other = shape(RECEIPT), shape(RECEIPT, sender="Skyways Airlines <fly@skyways.example>")
    assert classifier.read(one).features == classifier.read(other).features


def test_a_templates_profile_tells_constant_from_variable():
    def traits(lines):
        stream = Stream()
        template = stream.mail(lines, 16, subject="Notice").template
        return profile_features(stream.stage.context.state.get(template_key(template, "label-profile"), LabelProfile))

    same, mixed = traits(["Always the same"] * 4), traits(["Always the same", "As before", "Code {n}", "Item {n}"])
    assert {"similarity about 1.0", "constant 0.9 ratio about 1.0", "variable 0.3 ratio about 0.0"} <= same.keys()
    assert {"constant 0.9 ratio about 0.5", "variable 0.3 ratio about 0.5", "mean xpaths under 8"} <= mixed.keys()


def test_traffic_shows_a_rush_and_is_silent_without_dates():
    weekly, undated = SendTimes(), SendTimes()
    for day in (2, 9, 16, 23):
        for bad in (None, "", "soon", "2026-03-02", "2026-13-45T10", None):
            note_traffic(weekly, f"2026-03-{day:02}T09:15:00+01:00")
            note_traffic(undated, bad)
    assert {"rush hour", "rush day", "mail at 9 h", "mail on weekday 1"} <= traffic_features(weekly).keys()
    assert traffic_features(undated) == {}


@settings(max_examples=60)
@given(st.lists(st.text(st.characters() | st.sampled_from("-%$ 0:\n²İ")), min_size=1, max_size=5), st.text())
def test_any_text_can_be_scored(leaves, subject):
    mail = structs.replace(shape(["x"] * len(leaves)), leaves=leaves, subject=subject, sender_name=subject)
    assert is_sound(pack(classifier.read(mail, leaves).features))
    assert isfinite(classifier.score(mail).confidence)


def test_a_huge_mail_yields_few_features():
    words = [
        " ".join(f"{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}{chr(97 + line)}k" for n in range(600))
        for line in range(26)
    ]
    assert len(classifier.read(shape(words, subject="Long")).features) < 1800


def test_an_explanation_agrees_with_the_score():
    mail = shape(FLIGHT)
    explanation, judgement = classifier.explain(mail), classifier.score(mail)
    assert (explanation.category, explanation.scores) == ("travel", judgement.scores)
    assert explanation.reasons[0].feature.startswith("travel")
    assert "your flight" in explanation.phrases["travel"]
    assert classifier.explain(mail, category="finance").reasons[0].weight < 0


@pytest.mark.parametrize(
    "damage",
    [
        {"schema": 2},
        {"categories": ("a",)},
        {"temperature": 0.0},
        {"template": Layer(ids=b"abc")},
        {"template": Layer(ids=b"abcd", weights=b"\xff\x7f" * 8)},
    ],
)
def test_damaged_weights_are_refused_and_the_old_ones_stay(damage):
    held = Classifier()
    with pytest.raises(BadInput, match="model"):
        held.use(structs.replace(starter_weights(), version="bad", **damage))
    assert held.weights == starter_weights()


def test_scoring_does_not_import_river():
    code = (
        "import sys; from tests.categories.stream import *; Stream().mail(RECEIPT, 5);"
        "import mailstencil.models.categories.learner; sys.exit('river' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_an_accent_stored_apart_from_its_letter_changes_no_word():
    text = "Commande expédiée, Bestätigung"
    assert stems(normalize("NFD", text)) == stems(text)


def test_a_folders_hash_is_marked_as_a_quote_so_that_no_reason_shows_it():
    behaviour = Behaviour()
    for mail in "abcdef":
        note_action(behaviour, Action(template="t", id=mail, action="move", folder="Zorb"), KEYS, Classifier().phrases)
    [folder] = behaviour.folders
    assert [name for name in behaviour_features(behaviour, 6) if folder in name] == [f"folder:{folder}"]
