import csv
import json

import pytest

from mailstencil.streams.spreadsheet import safe_cell
from tests.support import records, run

PAGE = """<table><tr><td>Home<td>About us<td>Contact</table>
<table><tr><td>Item<td>Change<tr><td>=1+1<td>-4.5<tr><td>&nbsp;<td></table><table><tr><td>Total<td>€12.00</table>"""


@pytest.fixture
def page(tmp_path):
    (tmp_path / "page.html").write_text(PAGE, encoding="utf-8")
    return tmp_path / "page.html"


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_each_row_gets_a_verdict():
    verdicts = records("tables", "-", input=PAGE)
    assert list(verdicts[0]) == ["origin", "table", "row", "cells", "junk", "score"]
    places = [(verdict["table"], verdict["row"], verdict["junk"]) for verdict in verdicts]
    assert places == [(0, 0, True), (1, 0, False), (1, 1, False), (1, 2, True), (2, 0, False)]


def test_cleaned_tables_are_safe_csv(page, tmp_path):
    assert "Kept 3 of 5 rows" in run("tables", page, "-o", tmp_path / "clean.csv").stderr
    assert sheet(tmp_path / "clean.csv") == [["Item", "Change"], ["'=1+1", "-4.5"], [], ["Total", "€12.00"]]
    run("tables", page, "-o", f"{tmp_path}/clean/", "--histogram", tmp_path / "junk.png")
    assert {path.name: len(sheet(path)) for path in (tmp_path / "clean").iterdir()} == {
        "page.html-1.csv": 2,
        "page.html-2.csv": 1,
    }
    assert (tmp_path / "junk.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("text", ["=A1", "+A1", "-2+A1", "@SUM(A1)", "\t=A1", " =A1", "＝A1"])
def test_a_formula_is_quoted(text):
    assert safe_cell(text).startswith("'")


def test_only_formulas_are_changed():
    plain = ["", "-", "-4.5", "+12%", "-$3.00", "a=b", "ann@b.example", "wet; -3 at night"]
    assert list(map(safe_cell, plain)) == plain
    assert safe_cell("a;=A1") == "a;'=A1"


def test_a_bad_file_does_not_stop_the_rest(page, tmp_path):
    (tmp_path / "a.csv").touch()
    done = run("tables", tmp_path, status=1)
    assert (done.stderr, done.stdout.count("\n")) == (f"{tmp_path}/a.csv: it is empty\n", 5)


def test_mistakes_stop_the_run_and_spoil_nothing(page, tmp_path):
    (tmp_path / "in.csv").write_text("a,1\n")
    assert "also an input" in run("tables", tmp_path / "in.csv", "-o", tmp_path / "in.csv", status=2).stderr
    assert (tmp_path / "in.csv").read_text() == "a,1\n"
    assert "not a model" in run("tables", page, "--row-model", page, status=2).stderr
    assert "10 of each" in run("train-tables", page, status=2).stderr


def test_training_with_edited_rules(tmp_path):
    rows, rules, model = tmp_path / "rows.csv", tmp_path / "rules.toml", tmp_path / "model.json"
    rows.write_text("".join(f"{'lamp' if n % 3 else 'advert'},{n}\n" for n in range(60)))
    own = "[[rule]]\nname = 'lamps'\njunk = false\nmatches = '^lamp'\n[[rule]]"
    rules.write_text(run("train-tables", "--print-rules").stdout.replace("[[rule]]", own, 1))
    result = json.loads(run("train-tables", rows, "--method", "paper", "--row-rules", rules, "-o", model).stdout)
    assert result["confusion"] == [[20, 0], [0, 20]]
    assert [verdict["junk"] for verdict in records("tables", rows, "--row-model", model)] == [True, False, False] * 20


def test_settings_come_from_a_file_and_a_flag_overrules_it(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text('k = 5\ndelimiter = ":"\njunk-over = 1\n')
    [verdict] = records("tables", "-", "-", "--config", config, input="Home:Help:Contact\n", status=1)
    assert (verdict["cells"], verdict["junk"]) == (["Home", "Help", "Contact"], False)
    assert records("tables", "-", "--config", config, "--junk-over", 0.5, input="Home:Help:Contact\n")[0]["junk"]
