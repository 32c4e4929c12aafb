"""What a rule reads, which rule serves, and how rules are watched."""

import tomllib

import pytest
from lxml import etree
from msgspec import to_builtins

from mailstencil.models.errors import BadInput
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.rules.decoding import from_table
from mailstencil.models.rules.selector import RuleSelector
from mailstencil.models.rules.tree import Tree
from mailstencil.models.rules.values import Locale
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.messages import Tick
from mailstencil.streams.rule_files import read_rules, to_toml
from tests.support import MemoryStore, make_mail

HEAD = 'schema = 1\nname = "shop"\ndomain = "shop.example"\n'
ORDER = r"""
kind = "order"
anchor = "//table"
day_first = true

[fields]
total = { anchor = "//td[says(., 'to settle')]", xpath = "following-sibling::td" }
order_ids = { xpath = "//a/@href", regex = 'id=(\w+)' }
due_date = { xpath = "//p" }
direction = { value = "out" }
merchant = { xpath = "//h9", optional = true }

[fields.items]
xpath = "tr"
parts = { name.xpath = "td[1]", quantity.xpath = "td[2]", amount.xpath = "td[3]" }

[custom]
about = { xpath = "/subject" }
seat = { xpath = "//i", trim = "[]" }
seats = { xpath = "//i", regex = '\d+\w', many = true }
"""
PAGE = """<p>By 03/04/2026</p><a href="https://shop.example/?id=A17">Open</a><i>[12C 14D]</i><table>
<tr><th>What<th>Count<th>Price<tr><td>Blue<br>mug<td>2 x<td>9,00 €<tr><td>Tea<td>1<td>1.225,50 €
<tr><td>To&nbsp;SETTLE:<td>1.234,50 €</table>"""


class Stream:
    def __init__(self, k=1):
        self.logic, self.store, self.sent = Logic(Settings(k=k), Keys("test")), MemoryStore(), 0
        self.stage, self.entries = self.logic.templates(self.store), {}

    def put(self, name, xpath=".", **target):
        rule = {"schema": 1, "name": name, "custom": {"by": {"xpath": xpath, "value": name}}}
        self.logic.rules.put(
            from_table(rule | (target if "template" in target else {"domain": "shop.example"} | target))
        )

    def take(self, message):
        outcome = self.stage.process([message])
        self.store.apply(outcome.changes)
        self.entries |= outcome.entries
        return outcome.results[0]

    def send(self, word="one", html=None, **more):
        self.sent += 1
        html = html or f"<h1>Your receipt</h1><p>Thank you for shopping with us.</p><p>Total: $5.00</p><b>{word}</b>"
        raw = make_mail(None if "text" in more else html, to=f"p{self.sent}@example.com", **more)
        return self.take(self.logic.read(Mail(raw=raw, origin="", time=0)))

    def served(self, word="one"):
        return self.send(word).fields.custom.get("by")


def stream_with(text):
    stream = Stream()
    stream.logic.rules.put(from_table(tomllib.loads(HEAD + text)))
    return stream


def test_a_rule_reads_typed_fields_groups_and_names_of_its_own():
    stream = stream_with(ORDER)
    event = stream.send(html=PAGE)
    assert to_builtins(event.fields) == {
        "order_ids": ["A17"],
        "total": "1234.50",
        "currency": "EUR",
        "direction": "out",
        "due_date": "2026-04-03",
        "items": [
            {"name": "Blue mug", "quantity": 2, "amount": "9.00"},
            {"name": "Tea", "quantity": 1, "amount": "1225.50"},
        ],
        "custom": {"about": "Hello", "seat": "12C 14D", "seats": ["12C", "14D"]},
    }
    assert (event.kind, set(event.field_sources.values())) == ("order", {"rule"})
    assert "rule" not in stream.send(html=PAGE.replace("SETTLE", "keep")).field_sources.values()
    assert "rule" not in stream.send(html=PAGE, sender="a@other.example").field_sources.values()


def test_a_text_mail_is_paragraphs_of_lines():
    event = stream_with('fields.total.xpath = "/text/p[2]/line[2]"').send(text="Total: 9.00 EUR\n\nOr\nrather 7.50\n")
    assert (event.fields.total, event.fields.currency, event.field_sources["total"]) == ("7.50", "EUR", "rule")


def test_a_rule_written_as_toml_is_the_same_rule():
    rule = from_table(tomllib.loads(HEAD + ORDER)).rule
    assert from_table(tomllib.loads(to_toml(rule))).rule == rule


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[fields.total]\n\nxpath = '//td['", 6, "fields.total.xpath: expected a name"),
        ("[fields.total]\nxpath = '''\n//*[//*]\n'''", 5, "runaway"),
        ("[fields.total]\nregex = '(a)\\1'", 5, "not RE2"),
        ("[fields.total]\nregex = '.{900}'", 5, "runaway"),
        pytest.param(f"[fields.total]\ntrim = '{'x' * 101}'", 5, "100 characters at most", id="trim"),
        pytest.param(f"[custom.a]\nvalue = '{'x' * 2001}'", 5, "2,000 characters at most", id="value"),
        ("[fields.total]\nxpth = '.'", 5, "no such key"),
        ("[fields.total]\ntype = 'date'", 5, "must be money"),
        ("[fields.total]\ntype = 'cash'", 5, "no such type"),
        ("[fields.total]\n[fields.totl]", 5, "no such field"),
        ("[fields.items.parts.name]\noptional = 3", 5, "expected `bool`"),
        ("[fields.items.parts.amount]", 4, "needs the part `name`"),
        ("[fields.due_date]\nformat = '%d %d'", 5, "strptime"),
        ("[fields.direction]\nvalue = 'up'", 5, "`in` or `out`"),
        ("m_cluster = 'abc'\n[fields.total]", 4, "not a whole m_cluster"),
        ("\n[fields.total\n", 5, "not valid TOML"),
        ("", 1, "no fields"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line_and_cause(tmp_path, text, line, cause):
    (tmp_path / "bad.toml").write_text(HEAD + text)
    with pytest.raises(BadInput, match=f"bad.toml:{line}: .*{cause}"):
        read_rules([tmp_path])


def test_a_runaway_fails_alone():
    stream = stream_with("custom.by = { xpath = '//b', regex = '^(a+)+$' }")
    stream.put("a-runaway", "//b/following::b/preceding::b/following::b")
    stream.put("sound")
    assert stream.send(html=("<b>" + "a" * 60 + "!</b>") * 2000).fields.custom == {"by": "sound"}


@pytest.mark.parametrize(
    "dear", [{"value": "x" * 2000, "trim": "x"}, {"regex": "()" * 240 + "!"}], ids=["a constant", "groups"]
)
def test_all_work_on_a_value_is_metered(dear):
    def cause(keys):
        tree = Tree(etree.fromstring("<a>" + "<b/>" * 100 + "</a>"))
        tree.steps = 10_000
        rule = tomllib.loads(HEAD) | {"custom": {"by": {"xpath": "//b"} | keys}}
        with pytest.raises(BadInput) as failure:
            from_table(rule).run(tree, Locale(None, None, None))
        return str(failure.value)

    assert "no text value" in cause({"regex": "!"})
    assert "runaway" in cause(dear)


def test_the_template_goes_before_the_m_cluster_and_that_before_the_domain():
    stream = Stream()
    event = stream.send()
    stream.put("domain")
    stream.put("elsewhere", m_cluster="0" * 16)
    stream.put("another", template=event.template[:17] + "0" * 16)
    assert stream.served() == "domain"
    stream.put("cluster", m_cluster=event.m_cluster)
    assert stream.served() == "cluster"
    stream.put("template", "//b[. = 'one']", template=event.template)
    assert (stream.served(), stream.served("two")) == ("template", "cluster")


def test_the_most_successful_rule_serves_an_m_cluster():
    stream = Stream()
    cluster = stream.send().m_cluster
    stream.put("a-narrow", "//b[. = 'one']", m_cluster=cluster)
    stream.put("b-wide", m_cluster=cluster)
    assert [stream.served(word) for word in ("one", "two", "one")] == ["a-narrow", "b-wide", "b-wide"]


def test_the_catalogue_says_when_success_falls_and_an_edit_starts_afresh():
    stream = Stream(k=2)
    template = stream.send().template

    def after(word, count):
        for _ in range(count):
            stream.send(word)
        entry = stream.entries[template]
        return entry.rule, entry.rule_failing

    stream.put("mine", "//b[. = 'one']")
    assert after("two", 6) == (None, False)  # a domain's rule is not meant for every template
    assert after("one", 40) == ("mine", False)
    assert after("two", 5) == ("mine", True)
    assert stream.entries[template].rule_success == 0.75
    stream.put("mine", "//b")
    assert after("two", 1) == ("mine", False)


@pytest.mark.parametrize("ruled", [False, True])
def test_a_rule_pins_its_template(ruled):
    stream = Stream(k=5)
    template = stream.send().template
    if ruled:
        stream.put("mine", template=template)
    stream.take(Tick(time=10**12))
    assert any(template in key for key in stream.store) == ruled


@pytest.mark.parametrize("change", [RuleSelector.merge, RuleSelector.split])
def test_a_rule_follows_merges_and_splits(change):
    stream = Stream()
    template = stream.send().template
    oldest, older = (template[:17] + digit * 16 for digit in "01")
    stream.put("mine", template=oldest)
    selector = RuleSelector(stream.stage.context, stream.logic.rules)
    assert (stream.served(), selector.pins(template)) == (None, False)
    change(selector, oldest, older)
    change(selector, older, template)
    assert (stream.served(), selector.pins(template)) == ("mine", True)
