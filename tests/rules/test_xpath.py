"""Our XPath evaluator selects what lxml selects, always stops, and raises no unexpected error."""

from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lxml import etree

from mailstencil.models.errors import BadInput
from mailstencil.models.rules.tree import AXES, TEXT, StepLimitError, Tree
from mailstencil.models.rules.xpath import compile_xpath

markup = st.recursive(
    st.sampled_from(["", "x", "y z", "7", " ", "<b/>"]),
    lambda inner: st.builds(
        "<{0}{1}>{2}</{0}>".format,
        st.sampled_from("ab"),
        st.sampled_from(["", " k='x'", " k='7'"]),
        st.lists(inner, min_size=1, max_size=4).map("".join),
    ),
    max_leaves=15,
)
CONDITIONS = """1;2;last();last() - 1;position() < 3;position() > 1 and b;@k;@k = 'x' or a;@k != 'x';. = 7;. >= @k
not(b);count(*) = 2;contains(., 'x');starts-with(@k, '7');normalize-space();string-length() > 1;a | text();.//b[1]
following::a[1];preceding-sibling::*[1] = 'x';../@k"""
predicate = st.sampled_from(CONDITIONS.replace("\n", ";").split(";")).map("[{}]".format)
step = st.builds(
    "{}{}{}".format,
    st.sampled_from([""] * 6 + [f"{axis}::" for axis in AXES]),
    st.sampled_from(["a", "b", "*", "*", "text()"]),
    st.lists(predicate, max_size=2).map("".join),
)
path = (
    st.lists(st.builds("{}{}".format, st.sampled_from(["/", "//"]), step), max_size=2).map("".join).map("//*{}".format)
)
xpath = path | st.builds("({} | {}){}".format, path, path, predicate) | path.map("{}/@k".format)


def run(text, root, steps=10**7):
    tree = Tree(root)
    tree.steps = steps
    found = compile_xpath(text).run(tree, 0, 1, 1)
    return [
        n if isinstance(n, str) else tree.string(n) if tree.tags[n] == TEXT else tree.elements.get(n) for n in found
    ]


@settings(max_examples=400, deadline=None)
@given(st.lists(markup, min_size=2, max_size=4), xpath)
@example(["<a/>", "<a/>"], "(//*/a[2] | //*/a[last()])[1]")
def test_it_selects_what_lxml_selects(parts, text):
    root = etree.fromstring(f"<a>{''.join(parts)}</a>")
    # libxml2 takes a short cut for `(a | b)[1]` that gets `last()` within it wrong. Another predicate first avoids it.
    assert run(text, root) == root.xpath(text.replace(")[", ")[true()]["))


TOKENS = "/ // a * [ ] ( ) 1 1.5 'x' ' @ . .. | = < - + , :: or and last() position() not( count( says( text() ² self"


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=9).map(" ".join))
def test_any_text_is_run_or_refused(text):
    with suppress(BadInput):
        assert isinstance(run(text, etree.fromstring("<a k='1'>x<a>1</a></a>")), list)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("//*[count(//*) > 1]", "runaway.*column 11"),
        ("//a[following::b]", "runaway"),
        ("//a[document('x')]", "no such function"),
        ("//a[", "expected a name, at column 5"),
        ("(" * 50 + "a" + ")" * 50, "nested"),
        ("a" + "[1]" * 100, "more than 60"),
        ("count(a)", "must select"),
    ],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        compile_xpath(text)


def test_words_that_an_earlier_rule_found_cost_the_same_steps():
    tree, says = Tree(etree.fromstring("<a><b>Tótal: 9</b><b>Subtotal</b></a>")), compile_xpath("//b[says(., 'total')]")
    runs = []
    for _ in range(2):
        tree.steps = 1000
        runs.append((says.run(tree, 0, 1, 1), tree.steps))
    assert runs[0] == runs[1] and runs[0][0] == [2]


def test_the_step_limit_stops_what_cannot_be_seen_beforehand():
    root = etree.fromstring("<a>" + "<b>x</b>" * 3000 + "</a>")
    assert len(run("//b[1]/following::b[2]", root, steps=50_000)) == 1
    with pytest.raises(StepLimitError):
        run("//b/following::b/preceding::b", root, steps=50_000)
    with pytest.raises(StepLimitError):
        run(f"//b[{'|'.join('.' * 900)}]", root, steps=50_000)
