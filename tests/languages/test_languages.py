"""A language is one folder of data, and calendars and currencies come from Babel."""

import json
import subprocess
import sys

import pytest
from babel import Locale

from mailstencil.models import languages
from mailstencil.models.languages import cldr
from mailstencil.models.values.dates import parse_date
from mailstencil.models.values.money import parse_money
from mailstencil.models.values.placeholders import VALUE
from tests.support import ROOT, make_mail

# Patterns are compiled at import, so each set of languages needs a process.
READ = """import json, pathlib, sys
from mailstencil.models import languages
languages.configure(pathlib.Path(sys.argv[1]))
import msgspec
from tests.fields.conftest import Desk
events = [msgspec.to_builtins(Desk().take(raw.encode())) for raw in json.load(sys.stdin)]
print(json.dumps([events, "babel" in sys.modules]))"""
FORWARD = make_mail(
    subject="Edastatud: Tellimus",
    sender="Ann <ann@example.com>",
    text="Saatja: Pood <post@pood.example>\nKuupäev: 2 märts 2026 10:00 +0100\nTeema: Tellimus\n\n"
    "Tellimuse tunnus: A-20417\nKogumaksumus: 12 990 eurot\n",
)
GERMAN = make_mail(text="Bestellreferenz: B-30518\n")


def read_with(folder):
    mails = json.dumps([FORWARD.decode(), GERMAN.decode()])
    command = [sys.executable, "-c", READ, folder]
    return json.loads(subprocess.run(command, input=mails, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout)


def test_a_new_folder_adds_a_language(tmp_path):
    (tmp_path / "et").mkdir()
    (tmp_path / "et/fields.toml").write_text('order = "tellimuse tunnus"\ngrand = "kogumaksumus"', encoding="utf-8")
    (tmp_path / "et/words.toml").write_text(
        'subject.forward = "edastatud"\ncurrencies.EUR = "eurot"\n'
        'forward = {from = "saatja", date = "kuupäev", subject = "teema"}',
        encoding="utf-8",
    )
    (estonian, german), _ = read_with(tmp_path)
    assert (estonian["sender_domain"], estonian["date"]) == ("pood.example", "2026-03-02T10:00:00+01:00")
    assert [estonian["fields"][name] for name in ("order_ids", "total", "currency")] == [["A-20417"], "12990", "EUR"]
    assert german["fields"]["order_ids"] == ["B-30518"]


def test_a_language_that_is_absent_is_not_read_and_babel_is_not_loaded(tmp_path):
    (estonian, _), babel_loaded = read_with(tmp_path)
    assert "order_ids" not in estonian["fields"]
    assert not babel_loaded


def test_languages_cannot_change_once_loaded():
    with pytest.raises(RuntimeError, match="already loaded"):
        languages.configure(without_phrases=("de",))


def test_the_saved_calendars_and_currencies_are_babels():
    assert cldr.saved() == cldr.from_babel(), "run `python -m mailstencil.streams.starter`"


@pytest.mark.parametrize("code", sorted(languages.folders().keys() - {"ja", "ko", "vi", "zh"}))  # these write numbers
def test_every_month_of_every_language_is_read(code):
    for number, name in Locale(code).months["format"]["wide"].items():
        assert parse_date(f"5 {name} 2026") == f"2026-{number:02}-05"


def test_everyday_words_are_no_months_or_currencies():
    assert parse_date("Phone 15 Pro 2026") is None
    assert parse_money("TOP 10") is None
    assert parse_money("UGX 5,000") == ("5000", "UGX")


@pytest.mark.parametrize(
    ("text", "masked"),
    [("Tues, 3 März 2026", True), ("3 déc 2026", True), ("3 decembre", True), ("3 maart", False), ("3 janv", False)],
)
def test_masks_take_the_dates_that_stored_samples_were_cut_by(text, masked):
    assert bool(VALUE.fullmatch(text)) == masked
