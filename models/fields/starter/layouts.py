"""Sets the filled lines of a mail as plain text or as HTML, in one of many layouts."""

import re
from html import escape
from itertools import groupby
from random import Random

from .values import CLOSE, OPEN

_VALUE = re.compile(f"{OPEN}(.*?){CLOSE}")
_STRUCK = re.compile("~~(.*?)~~")
_MARK = re.compile(r"(?:([#~!>@^]) )?(.*)")
_ROWS = (  # a label and its value, and what stands around a run of them
    *[("<tr><td>{0}</td><td align='right'>{1}</td></tr>", "<table width='100%'>{}</table>")] * 3,
    ("<tr><th align='left'>{0}:</th><td>{1}</td></tr>", "<table>{}</table>"),
    ("<tr><td><p>{0}:</p></td><td width='20'>&nbsp;</td><td><p>{1}</p></td></tr>", "<table>{}</table>"),
    ("<tr><td>{0}</td><td>:</td><td>{1}</td></tr>", "<table border='1'>{}</table>"),
    ("<tr><td style='color:#777'>{0}</td></tr><tr><td>{1}</td></tr>", "<table>{}</table>"),
    (
        "<table><tr><td><table><tr><td>{0}</td></tr></table></td>"
        "<td><table><tr><td>{1}</td></tr></table></td></tr></table>",
        "{}",
    ),
    ("<div><div style='float:left'>{0}</div><div style='float:right'>{1}</div></div>", "<div>{}</div>"),
    ("<div><span>{0}</span> <span>{1}</span></div>", "{}"),
    ("<td><small>{0}</small><br>{1}</td>", "<table><tr>{}</tr></table>"),
    ("<b>{0}:</b> {1}<br>", "<p>{}</p>"),
    ("{0}: {1}<br>", "<div>{}</div>"),
    ("{0}: {1} ", "<p>{}</p>"),
    ("<li>{0}: {1}</li>", "<ul>{}</ul>"),
    ("<dt>{0}</dt><dd>{1}</dd>", "<dl>{}</dl>"),
    ("<h4>{0}</h4><p>{1}</p>", "{}"),
)
_TEXT_ROWS = (
    "{0}: {1}",
    "{0}: {1}",
    "{0:<28} {1}",
    "{0:.<32} {1}",
    "{0}\n{1}\n",
    "{0:<22} : {1}",
    "* {0}: {1}",
    "{0}\t{1}",
)
_PARAGRAPHS = ("<p>{}</p>", "<div>{}</div>", "<table><tr><td>{}</td></tr></table>", "{}<br><br>")
_STRESS = ("{}", "{}", "{}", "<b>{}</b>", "<strong>{}</strong>", "<span>{}</span>", "<font color='#333'>{}</font>")
_LARGE = ("<b>{}</b>", "<strong>{}</strong>", "<span style='font-size:24px;font-weight:bold'>{}</span>")
_STRIKES = (r"<s>\1</s>", r"<del>\1</del>", r"<span style='text-decoration:line-through'>\1</span>")
_MARKED = {
    "#": "<h2>{}</h2>",
    "~": "<p style='font-size:11px;color:#999'>{}</p>",
    "!": "<div style='display:none;max-height:0;overflow:hidden'>{}</div>",
    ">": "<blockquote type='cite'>{}</blockquote>",
}
_FRAMES = ("{}", "<div class='page'>{}</div>", "<center><table width='600'><tr><td>{}</td></tr></table></center>")


def unmarked(line: str) -> str:
    return line.replace(OPEN, "").replace(CLOSE, "")


def _split(line: str) -> tuple[str, list[str]]:
    """A line's mark, and its cells."""
    match = _MARK.match(line)
    assert match
    return match[1] or "", [cell.strip() for cell in match[2].split("|")]


def as_text(lines: list[str], random: Random, link: str) -> str:
    """Hidden and struck-out text is left out, as plain text cannot show it for what it is."""
    row, gap = random.choice(_TEXT_ROWS), random.choice(["   ", " | ", "\t"])
    written = []
    for mark, cells in (_split(_STRUCK.sub("", unmarked(line))) for line in lines):
        if len(cells) == 2 and not mark:
            written.append(row.format(*cells))
        elif mark != "!":
            form = {">": "> {}", "@": f"{{}}: {link}\n", "#": "\n{}\n" + "-" * 30}.get(mark)
            written.append((form or ("{}\n" if len(cells) == 1 else "{}")).format(gap.join(cells)))
    return "\n".join(written)


def _table(rows: list[list[str]], headed: bool) -> str:
    cells = ["th" if headed and not number else "td" for number in range(len(rows))]
    body = ("".join(f"<{tag}>{cell}</{tag}>" for cell in row) for tag, row in zip(cells, rows, strict=True))
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in body) + "</table>"


def as_html(lines: list[str], random: Random, link: str, total: str) -> str:
    """`total` is how the sum is written, be it paid or only a cart's. Some layouts set it large."""
    (row, around), paragraph = random.choice(_ROWS), random.choice(_PARAGRAPHS)
    stress, strike = random.choice(_STRESS), random.choice(_STRIKES)
    large = random.choice(_LARGE) if random.random() < 0.45 else stress
    in_pieces, as_columns = random.random() < 0.08, random.random() < 0.12

    def value(match: re.Match[str]) -> str:
        shown = re.sub(r"^([$€£₹¥]|R\$)", r"<span>\1</span>", match[1]) if in_pieces else match[1]
        return (large if match[1] == total else stress).format(shown)

    def inline(cell: str) -> str:
        return _STRUCK.sub(strike, _VALUE.sub(value, escape(cell, quote=False)))

    blocks = []
    split = [(mark, [inline(cell) for cell in cells]) for mark, cells in map(_split, lines)]
    for (mark, width), group in groupby(split, lambda line: (line[0].strip("^"), len(line[1]))):
        marks, rows = map(list, zip(*group, strict=True))
        if mark == "@":
            blocks += ["<p>" + " | ".join(f"<a href='{link}'>{cell}</a>" for cell in cells) + "</p>" for cells in rows]
        elif mark or width == 1:
            blocks += [_MARKED.get(mark, paragraph).format(" ".join(cells)) for cells in rows]
        elif width > 2 or marks[0]:
            blocks.append(_table(rows, bool(marks[0])))
        elif as_columns and 1 < len(rows) < 6:
            blocks.append(_table([list(column) for column in zip(*rows, strict=True)], random.random() < 0.5))
        else:
            blocks.append(around.format("".join(row.format(*cells) for cells in rows)))
    return "<html><body>" + random.choice(_FRAMES).format("\n".join(blocks)) + "</body></html>"
