"""Reads a person's labels: a CSV of paths and categories, or a folder for each category."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from ...models.categories.names import check_category, usual_case
from ...models.errors import BadInput, CannotRun
from ...schemas.mail import Rejected
from ...schemas.tables import InputOptions
from ..sources.mbox import is_mbox
from ..sources.names import is_stray_file, is_stray_folder
from ..tables import read_document

SHEET = "labels.csv"
COLUMNS = {
    "path": ("path", "file", "origin", "filename"),
    "category": ("category", "label"),
    "offer": ("offer",),
    "template": ("template",),
}
OFFERS: dict[str, bool | None] = {"": None}  # a data frame with a gap in the column writes 1.0 and 0.0
OFFERS |= dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), True)
OFFERS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n"), False)
_MAILBOX_ENDING = re.compile(
    r"(?:\.(?:mbox|mbx|sbd|zip|tar|tgz|gz))+$", re.IGNORECASE
)  # .sbd: Thunderbird's subfolders
_IN_MBOX = re.compile(r"(.+)(#\d+)")


@dataclass(frozen=True, slots=True)
class GivenLabel:
    """A label for all the mail at `path`, or for one mail of an mbox."""

    origin: str  # where the label stands
    path: Path
    category: str
    offer: bool | None = None
    template: str = ""
    part: str = ""  # such as `#17`


def read_labels(path: Path) -> Iterator[GivenLabel | Rejected]:
    if (path / SHEET).is_file():
        return _read_sheet(path / SHEET)
    return _read_folder(path) if path.is_dir() else _read_sheet(path)


def _read_folder(folder: Path) -> Iterator[GivenLabel | Rejected]:
    if (folder / "cur").is_dir() and (folder / "new").is_dir():
        raise CannotRun(f"{folder} is a Maildir: give a folder that holds a Maildir for each category")
    for path in sorted(folder.iterdir()):
        size = path.stat().st_size if path.is_file() else 1
        if is_stray_file(path.name, size) or is_stray_folder(path.name):
            continue
        # macOS stores an accent apart from its letter.
        name = _MAILBOX_ENDING.sub("", normalize("NFC", path.name))
        try:
            if path.is_dir() or _MAILBOX_ENDING.search(path.name) or _starts_as_mbox(path):
                yield GivenLabel(str(path), path, usual_case(check_category(name)))
            elif path.suffix.lower() in (".eml", ".emlx"):
                raise BadInput("it is in no category's folder")
        except BadInput as error:
            yield Rejected(origin=str(path), cause=str(error))


def _starts_as_mbox(path: Path) -> bool:
    """Thunderbird's mbox files have no extension."""
    if path.suffix.lower() == ".eml" or not path.is_file():
        return False
    with path.open("rb") as file:
        return is_mbox(file.read(1024))


def _read_sheet(sheet: Path) -> Iterator[GivenLabel | Rejected]:
    with sheet.open("rb") as file:
        found = list(read_document(file, str(sheet), InputOptions(input_format="csv")))
    rejected = [one for one in found if isinstance(one, Rejected)]
    rows = [row for one in found if not isinstance(one, Rejected) for row in one.rows]
    header = [cell.lower() for cell in rows[0]] if rows else []
    places = {name: next((header.index(a) for a in aliases if a in header), None) for name, aliases in COLUMNS.items()}
    if places["path"] is None or places["category"] is None:
        raise CannotRun(
            f"{sheet} is not a CSV whose first line names the columns `path` and `category`, "
            f"nor a folder with a folder for each category{f': {rejected[0].cause}' if rejected else ''}"
        )
    yield from rejected
    for number, row in enumerate(rows[1:], 2):
        cells = {name: row[at] if at is not None and at < len(row) else "" for name, at in places.items()}
        if cells["category"]:  # else nobody has labelled this row yet
            try:
                yield _claim(f"{sheet}: row {number}", sheet.parent, cells)
            except BadInput as error:
                yield Rejected(origin=f"{sheet}: row {number}", cause=str(error))


def _claim(origin: str, folder: Path, cells: dict[str, str]) -> GivenLabel:
    category = usual_case(check_category(cells["category"]))
    if cells["offer"].lower() not in OFFERS:
        raise BadInput("`offer` must be 1 or 0, true or false, yes or no, or empty")
    name = cells["path"]
    readings = [(name, ""), (name.replace("\\", "/"), "")] if name and "\0" not in name else []
    if readings and (numbered := _IN_MBOX.fullmatch(name)):
        readings.append((numbered[1], numbered[2]))
    for file, part in readings:
        for path in (folder / file, Path(file).absolute()):
            if os.path.exists(path):  # noqa: PTH110  (Path.exists raises for a name that is too long)
                return GivenLabel(origin, path, category, OFFERS[cells["offer"].lower()], cells["template"], part)
    raise BadInput(f"there is no file {name!r}, beside the CSV or in the working folder")
