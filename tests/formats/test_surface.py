"""All that a release offered is still offered. Additions pass. `test_released.py` checks the metrics and routes."""

from pathlib import Path

import pytest

from mailstencil import schemas
from mailstencil.streams import api
from mailstencil.streams.cli.main import SECTIONS
from tests.formats.surface import surface


def removed(release):
    then = Path(__file__).with_name(f"surface-{release}.txt").read_text(encoding="utf-8").splitlines()
    return sorted(set(then) - surface())


@pytest.mark.parametrize("release", ["0.1.0"])
def test_nothing_was_removed(release):
    assert removed(release) == []


def test_a_removal_is_seen_and_an_addition_is_not(monkeypatch):
    monkeypatch.delitem(next(section for section in SECTIONS.values() if "recluster" in section), "recluster")
    monkeypatch.setattr(schemas, "__all__", [name for name in schemas.__all__ if name != "Stay"])
    monkeypatch.setattr(api.Stencil, "label", lambda self, template, category, *, note=None: None)
    monkeypatch.setattr(api.Stencil, "templates", lambda self, limit=None: None)
    gone = removed("0.1.0")
    assert {"command mailstencil recluster", "export mailstencil.schemas.Stay"} < set(gone)
    assert [line for line in gone if "Stencil" in line] == ["parameter Stencil.label offer="]
