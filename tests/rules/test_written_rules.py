"""Model-written rules reproduce the values that another project's parsers expect of two senders' real mail."""

import json
import tomllib
from datetime import UTC, datetime

import pytest

from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.rules.decoding import from_table
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from tests.support import SHARED, MemoryStore, labelled_mail, needs_shared

# The last moment in a cell, as a notice may show an earlier plan before it.
MOMENT = r"""type = "datetime", regex = '.*(\d{4}-\d\d-\d\d \d\d:\d\d)'"""
RULES = {
    "gtt": rf"""
        [custom]
        maintenance_id = {{ xpath = "(//table)[1]", regex = ': *(\d+)' }}
        start = {{ xpath = "(//table)[2]//tr[1]/td[2]", {MOMENT}, optional = true }}
        end = {{ xpath = "(//table)[2]//tr[2]/td[2]", {MOMENT}, optional = true }}
        account.xpath = "//tr[count(td) > 4]/td[3]"
        circuits = {{ xpath = "//tr[count(td) > 4]", parts.circuit_id.xpath = "td[2]" }}
    """,
    "lumen": rf"""
        [custom]
        maintenance_id = {{ xpath = "/html//text()", regex = '#: *(\S+)' }}
        start = {{ xpath = "//tr[count(td) = 2]/td[1]", {MOMENT} }}
        end = {{ xpath = "//tr[count(td) = 2]/td[2]", {MOMENT} }}
        account.xpath = "//tr[count(td) > 6][2]/td[1]"
        circuits.xpath = "//tr[count(td) > 6][position() > 1]"
        circuits.parts.circuit_id = {{ xpath = "td[2] | td[3]", regex = '^[^_].*' }}
    """,
}


@needs_shared
@pytest.mark.parametrize("sender", RULES)
def test_a_written_rule_reproduces_the_expected_values(sender):
    rows = [row for row in labelled_mail() if row["expected"] and row["file"].name.startswith(sender)]
    assert len(rows) >= 7
    logic = Logic(Settings(), Keys("test"))
    for row in rows:
        mail = Mail(raw=row["file"].read_bytes(), origin="", time=0)
        head = {"schema": 1, "name": "written", "domain": logic.read(mail).sender_domain}
        logic.rules.put(from_table(head | tomllib.loads(RULES[sender])))
        [event] = logic.templates(MemoryStore()).process([logic.read(mail)]).results
        expected = json.loads((SHARED / "mail" / row["expected"].split(";")[-1]).read_text())[0]
        ends = ("start", "end") if expected["start"] else ()  # 0 stands for a notice without times
        assert event.fields.custom == {
            "maintenance_id": expected["maintenance_id"],
            "account": expected["account"],
            "circuits": [{"circuit_id": circuit["circuit_id"]} for circuit in expected["circuits"]],
            **{end: datetime.fromtimestamp(expected[end], UTC).isoformat()[:19] for end in ends},
        }, row["path"]
