import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstencil.schemas.mail import Rejected
from mailstencil.schemas.tables import InputOptions
from mailstencil.streams.tables import html_tables, read_document
from tests.support import make_mail, tarred

ROWS = [["Item", "Price"], ["Café, large", "4,50"], ['The "big" pot', "33,10"]]
PAGE = "<table>" + "".join(f"<tr><td>{name}<td>{price}" for name, price in ROWS) + "</table>"


def read(data, name="input", **options):
    """The rows by origin and table, and the causes of what was rejected."""
    tables, causes = {}, []
    for found in read_document(
        io.BytesIO(data.encode() if isinstance(data, str) else data), name, InputOptions(**options)
    ):
        if isinstance(found, Rejected):
            causes.append(found.cause)
        else:
            rows = tables.setdefault((found.origin, found.table), [])
            assert found.first_row == len(rows)
            rows += found.rows
    return tables, causes


def tables_of(data, name="input", **options):
    tables, causes = read(data, name, **options)
    assert not causes
    return [tables[key] for key in sorted(tables)]


def sheet(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


FORMS = {
    "commas": sheet(),
    "semicolons": sheet(delimiter=";"),
    "tabs": sheet(delimiter="\t"),
    "bars": sheet(delimiter="|"),
    "old Mac line ends": sheet(lineterminator="\r"),
    "blank lines": sheet(lineterminator="\r\r\n") + "\x1a",
    "Excel's hint": "sep=;\r\n" + sheet(delimiter=";"),
    "byte order mark": sheet().encode("utf-8-sig"),
    "Windows": sheet().encode("cp1252"),
    "UTF-16": sheet(delimiter="\t").encode("utf-16"),
    "UTF-16 without a mark": sheet().encode("utf-16-le"),
    "gzip": gzip.compress(sheet().encode()),
    "HTML": PAGE,
    "HTML in Mac Roman": f'<meta charset="macintosh">{PAGE}'.encode("mac-roman"),
    "HTML with a stale declaration": f'<meta charset="iso-8859-1">{PAGE}',
    "mail": make_mail(PAGE, "plain"),
    "mail forwarded as an attachment": b"From: ann@b.example\nContent-Type: message/rfc822\n\n" + make_mail(PAGE),
    "JSON written by hand": '{"rows": [\r\n' + ",\r\n".join(map(json.dumps, ROWS)) + "\r\n]}",
    "JSON with a key a line": '{"url": "",\n "rows": ' + json.dumps(ROWS) + "}",
    "JSON lines": "".join(json.dumps({"cells": row}) + "\n" for row in ROWS),
    "JSON array": json.dumps(ROWS, indent=2),
    "Web Data Commons": json.dumps({"relation": list(zip(*ROWS, strict=True)), "url": ""}),
    "tar": tarred(one=json.dumps({"rows": ROWS}, indent=1).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form):
    assert tables_of(FORMS[form]) == [ROWS]


@pytest.mark.parametrize(
    ("declared", "codec", "text"),
    [
        ("gb2312", "gbk", "镕"),
        ("Shift_JIS", "cp932", "①髙"),
        ("windows-874", "cp874", "ไทย"),
        ("latin1", "cp1252", "€"),
    ],
)
def test_a_declared_charset_means_what_it_does_to_a_browser(declared, codec, text):
    assert tables_of(f"<meta charset={declared}><table><td>{text}".encode(codec)) == [[[text]]]


@pytest.mark.parametrize(
    ("codec", "word"),
    [("utf-8", "日本é"), ("utf-16", "Город😀"), ("cp1252", "Café £3")],
)
def test_a_long_file_is_decoded_whole_though_it_starts_in_ascii(codec, word):
    rows = [["plain", str(number)] for number in range(7000)] + [[word, str(number)] for number in range(12_000)]
    assert tables_of(sheet(rows).encode(codec), "x.csv") == [rows]


def test_options_override_the_guesses():
    assert tables_of("Город:1,5".encode("cp1251"), encoding="cp1251", delimiter=":") == [[["Город", "1,5"]]]


def test_decimal_commas_are_not_delimiters():
    assert tables_of("a;1,5;2,5\nb;3,5;4,5\n", "x.csv") == [[["a", "1,5", "2,5"], ["b", "3,5", "4,5"]]]


def test_a_stray_quote_costs_only_its_line():
    tables, causes = read('a,1\n"b,2\nc,3\n"d",4\n', "x.csv")
    assert list(tables.values()) == [[["a", "1"], ["c", "3"], ["d", "4"]]]
    assert causes == ["line 2 opens a quote that is not properly closed"]
    assert tables_of('"Heroes\t1977\nLow\t1977\n', "x.tsv") == [[['"Heroes', "1977"], ["Low", "1977"]]]


def test_a_bad_json_line_costs_only_itself():
    tables, causes = read('{"cells": [12.50, null, true]}\n{"cells": [\n{"name": 1}\n["b"]\n', "x.jsonl")
    assert list(tables.values()) == [[["12.50", "", "true"], ["b"]]]
    assert [cause[:16] for cause in causes] == ["line 2: not vali", "line 3: expected"]


def test_a_first_line_cut_short_or_a_bad_object_costs_only_itself():
    for text in ('{"cells": ["x",\r\n{"cells": ["b"]}\r\n', '[{"name": 1}, {"cells": ["b"]}]'):
        tables, causes = read(text, "x.jsonl")
        assert (list(tables.values()), len(causes)) == ([[["b"]]], 1)


def test_blanks_after_a_quoted_cell_of_several_lines_lose_nothing():
    assert tables_of('a,1\n"two\nlines" ,2\nc,3\n', "x.csv") == [[["a", "1"], ["two\nlines", "2"], ["c", "3"]]]


def test_a_sheet_with_the_mark_of_a_tar_is_still_a_sheet():
    rows = [["x" * 255, "Gustar Ltd"], ["a", "1"]]
    assert sheet(rows).index("ustar ") == 257
    assert tables_of(sheet(rows)) == [rows]


def test_a_sheet_with_html_in_a_cell_is_still_a_sheet():
    rows = [["name", "body"], ["a", '<table width="1"><tr><td>x</table>']]
    assert tables_of(sheet(rows)) == [rows]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"PK\x03\x04....", "save the sheet as CSV"),
        (b'<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">', "save the sheet"),
        (b"<tr><td>a<td>1", "no <table>"),
        (bytes(range(256)), "not text"),
        (gzip.compress(b"a,b\n" * 100)[:-12], "cut short"),
        (b"a," * (1 << 20), "line 1 has over"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(data, cause):
    assert cause in read(data)[1][0]


def test_nested_tables_give_each_text_once():
    page = "<table><tr><td>before<table><tr><td>in<td>side</table>after<td>x<script>y()</script></table><table><td>z"
    assert tables_of(page) == [[["before after", "x"]], [["in", "side"]], [["z"]]]


def test_spans_keep_columns_in_line():
    page = """<table><tr><th colspan=2>Wide<th rowspan=3>Tall<tr><td rowspan="2">A<td>1<tr><td>2
        <tr><td colspan=x>B<td>3<td>4</table>"""
    assert tables_of(page) == [[["Wide", "", "Tall"], ["A", "1", "Tall"], ["A", "2", "Tall"], ["B", "3", "4"]]]
    assert len(tables_of("<table><tr>" + "<td colspan=999999999>a" * 50)[0][0]) < 1100


def test_cell_text_is_what_a_reader_sees():
    page = "<table><td>$<b>12</b><br>a&nbsp;month<span style='display:none'>0012</span>&zwnj;<td>می\u200cرود</table>"
    assert tables_of(page) == [[["$12 a month", "می\u200cرود"]]]


def test_a_new_parser_takes_over_without_a_trace(monkeypatch):
    rows = "".join(f"<tr><td rowspan=2>{n}<td>a<!-- <tr><td>no --><tr class=x><td><p>b" for n in range(1200))
    page = f"<table><tr><td>outer<div><table>{rows}</table></div>end<td>last</table>"

    def blocks():
        return list(html_tables.read_html((page[at : at + 997] for at in range(0, len(page), 997)), ""))

    whole = blocks()
    monkeypatch.setattr(html_tables, "PARSER_BYTES", 1)
    assert blocks() == whole
    assert sum(len(block.rows) for block in whole) == 2401


def test_unclosed_tags_lose_no_rows():
    assert len(tables_of("<table>" + "<tr><td><font>a<td><b>1" * 3000)[0]) == 3000
    assert tables_of("<table><tr><td>a<svg><path><td>1<tr><td>b<td>2</table>") == [[["a", "1"], ["b", "2"]]]


def test_each_mail_of_an_mbox_has_its_origin():
    mbox = b"".join(b"From a@b.example Mon Mar  2 10:00:00 2026\n" + make_mail(PAGE) + b"\n" for _ in range(2))
    assert read(mbox, "box")[0] == {("box#1", 0): ROWS, ("box#2", 0): ROWS}


@pytest.mark.parametrize(("start", "row"), [(b"", b"a,1\n"), (b"<table>", b"<tr><td>a<td>1"), (b"", b'["a"]\n')])
def test_rows_come_before_the_input_ends(start, row):
    source = io.BytesIO(start + row * 200_000)
    assert next(read_document(source, "input", InputOptions())).rows
    assert source.tell() < 300_000


CELLS = st.text('ab1 é,;"\n|', max_size=6).map(str.strip)


@settings(max_examples=100)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=4), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_what_csv_writes_is_read_back(rows, delimiter):
    rows = [["head", "er"], *rows]
    assert tables_of(sheet(rows, delimiter=delimiter), "x.csv", delimiter=delimiter) == [rows]


PIECES = [b"<table>", b"</table>", b"<tr>", b"<td rowspan=0>", b"<caption>", b'"', b"[", b"]", b'{"rows":', b"\n"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, b"From: a", b"sep=", b"\xff\xfe", b","]) | st.binary(max_size=4)))
def test_any_bytes_give_rows_or_a_cause(pieces):
    tables, causes = read(b"".join(pieces))
    assert all(causes)
    json.dumps(list(tables.values()), ensure_ascii=False).encode()  # no lone surrogate
