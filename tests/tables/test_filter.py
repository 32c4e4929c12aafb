import csv
import json
import subprocess
import sys
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstencil.models.tables import is_junk, starter
from mailstencil.models.tables.cells import read_row
from mailstencil.models.tables.examples import example_rows
from mailstencil.models.tables.features import row_features
from mailstencil.models.tables.row_filter import feature_id
from tests.support import SHARED, needs_shared, records


@pytest.mark.parametrize(
    "cells",
    [
        ["Total", "$12.00"],
        ["Gesamtbetrag", "1.204,50 €"],
        ["", "Insulated Trail Flask Extra Large Steel Blue", "2", "$24.00"],
        ["Order number: 112-4471"],
        ["peru", "&nbsp;", "lima", "NULL", "1821"],
        ["Product", "Qty", "Price"],
        ["Offline mode", "✓", "✗"],
        ["Home", "3", "1"],
        ["Contact", "Ann Lee"],
        ["Store", "Leeds Central"],
        ["Champions", "1990, 1991, 1993, 1996, 1999, 2004"],
        ["大阪", "2,750,000"],
    ],
)
def test_data_is_kept(cells):
    assert not is_junk(cells)


@pytest.mark.parametrize(
    "cells",
    [
        [],
        ["&nbsp;", "NULL", "\u200c"],
        ["Home", "Sale", "Contact us"],
        ["Impressum", "|", "Datenschutz"],
        ["« Previous", "1", "2", "3", "Next »"],
        ["quantity", "toggle_row(qty_1043); toggle_row(qty_1044);"],
        ["", "You get this mail because you joined our list. Unsubscribe here."],
        ["View your order"],
        ["© 2026 Fern"],
        ["Seasons", "1990 1991 1992 1993 1994 1995 1996 1997"],
        ["Rivers", "Amber Dove Eden Frome Kennet Lune Nene Ouse Swale Tamar"],
    ],
)
def test_furniture_is_junk(cells):
    assert is_junk(cells)


def test_a_column_of_names_is_a_list_but_a_column_of_links_is_a_menu():
    names = ["Oslo", "Lima", "Cape Town", "Hanoi", "Quito", "La Paz", "Accra", "Riga", "Bern", "Suva"]
    menu = ["Home", "About us", "Products", "News", "Careers", "Contact", "Help", "Log in", "Sitemap", "Privacy"]
    assert is_junk(["Oslo"])
    assert max(starter().scores([[name] for name in names])) < 0.5
    assert min(starter().scores([[entry] for entry in menu])) > 0.5


def test_a_title_that_reads_like_a_button_is_kept_in_a_table_of_titles():
    titles = ["Blue Harbour", "Keep Your Head", "Night Train", "We Go On", "Paper Moon", "Let It Rain", "Stone", "Dawn"]
    assert max(starter().scores([[title, "The Lanterns"] for title in titles])) < 0.5


@given(st.lists(st.lists(st.text(max_size=30), max_size=5), max_size=5))
def test_any_rows_get_a_score(rows):
    assert [0 <= score <= 1 for score in starter().scores(rows)] == [True] * len(rows)


def test_the_quick_sum_is_the_one_that_was_trained_and_fits_the_material():
    weights, right = starter().model.weights, 0
    for cells, junk in example_rows(Random(7), 1000):
        row = read_row(cells)
        plain = starter().model.bias
        plain += sum(weights.get(feature_id(name), 0) * value for name, value in row_features(row).items())
        assert starter().odds(row) == pytest.approx(plain)
        right += (plain > 0) == junk
    assert right > 930


def test_scoring_does_not_import_river():
    code = "import sys, mailstencil.streams.cli.tables as t; t.starter().scores([['a']]); exit('river' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@needs_shared
def test_the_labelled_rows():
    path = SHARED / "tables/rows.jsonl"
    truth = [json.loads(line)["junk"] for line in path.read_bytes().splitlines()]
    pairs = list(zip(truth, (verdict["junk"] for verdict in records("tables", path)), strict=True))
    hits, dropped, missed = (pairs.count(pair) for pair in ((1, True), (0, True), (1, False)))
    assert 2 * hits / (2 * hits + dropped + missed) >= 0.92
    assert dropped / truth.count(0) <= 0.04


@needs_shared
def test_the_known_good_rows_of_t2d_are_kept():
    with (SHARED / "tables/t2d/gs_instance.csv").open(encoding="utf-8", errors="replace") as file:
        good = {row[0] for row in csv.reader(file)}
    verdicts = records("tables", SHARED / "tables/t2d/tables")
    junk = [v["junk"] for v in verdicts if f"{v['origin'].rpartition('/')[2]}~Row{v['row'] - 1}" in good]
    assert len(junk) > 12_000
    assert sum(junk) / len(junk) <= 0.03
