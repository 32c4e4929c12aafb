"""Small model-written mails with one hard trait each. `cases.jsonl` says what their events must hold."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support import lines

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "cases.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def events():
    """Each mail is read as the first of its template."""
    printed = lines("classify", *(HERE / case["path"] for case in CASES), "--frozen", "--no-ocr")
    return {Path(event["origin"]).name: event for event in printed}


def at(value, path):
    """What stands at a dotted path, such as `fields.flights.0.from`."""
    for step in path.split("."):
        value = (dict(enumerate(value)).get(int(step))) if isinstance(value, list) else (value or {}).get(step)
    return value


def letters(name):
    return [letter for letter in name.casefold() if letter.isalnum()]


def agrees(path, expected, answer):
    if expected is None or answer is None:
        return expected is None and not answer
    if path.endswith((".total", ".amount")):
        return Decimal(answer) == Decimal(expected)
    if path.endswith((".departs", ".arrives", ".starts", ".ends", "_in", "_out", "_expires")):
        return answer.startswith(expected)  # seconds and a zone may follow
    return letters(answer) == letters(expected) if path.endswith((".merchant", ".name")) else answer == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["path"])
def test_case(case, events):
    answers = {path: at(events[case["path"]], path) for path in case["expect"]}
    wrong = {path: answer for path, answer in answers.items() if not agrees(path, case["expect"][path], answer)}
    assert wrong == {}, f"{case['kind']}: expected {case['expect']}"
