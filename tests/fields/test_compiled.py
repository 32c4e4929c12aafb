"""The compiled loops give what their plain twins give."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstencil.models.fields.forms import form_of
from mailstencil.models.fields.lines import Frame, plain_read_lines
from mailstencil.models.fields.phrases import plain_find_phrases
from mailstencil.models.fields.vocabulary import vocabulary
from mailstencil.models.values.normalise import plain
from mailstencil.schemas.shape import BOLD, GLUED, INLINE, LINE, RAISED, ROW

line_scan = pytest.importorskip("mailstencil.models.fields.line_scan")
phrase_scan = pytest.importorskip("mailstencil.models.fields.phrase_scan")

# Within a group, texts differ in digits, or only seem to: the wide characters have the bytes of digits.
ALIKE = [("12", "99", "1a"), ("$7", "$8", "€8"), ("5 €", "6 €", "ĵ €", "Ķ €", "㔀 €", "㘀 €"), ("😀1", "😀2", "𐀱1")]
ALIKE += [("Total", "Hotel", "total:", "", "\ud800"), ("a@b.example", "to c@d.example"), ("code A1B2", "code A3B4")]
leaf = st.tuples(
    st.sampled_from(ALIKE).flatmap(lambda group: st.tuples(*[st.sampled_from(group)] * 3)),
    st.sampled_from([INLINE, INLINE, LINE, ROW]),
    st.sampled_from([0, GLUED, GLUED | BOLD, RAISED, GLUED | RAISED]),
)


@settings(max_examples=400, deadline=None)
@given(st.lists(leaf, min_size=1, max_size=8))
def test_lines_and_forms_whatever_mail_came_before(leaves):
    texts, breaks, marks = zip(*leaves, strict=True)
    marks, trace, forms = bytes(marks[1:]), b"", []
    starts = Frame(bytes(breaks[1:]), marks).leaves
    for subject, *body in zip(*texts, strict=True):
        lines, forms, trace = line_scan.read_lines(starts, marks, subject, body, form_of, trace, forms)
        plain_lines, plain_forms, _ = plain_read_lines(starts, marks, subject, body, form_of, b"", [])
        assert (list(lines), [form.text for form in forms]) == (plain_lines, [form.text for form in plain_forms])
        assert line_scan.length_of(body) == len("".join(body))


def test_leaves_or_a_trace_of_another_frame_are_refused():
    _, forms, trace = line_scan.read_lines([-1, 0], b"\0", "", ["one"], form_of, b"", [])
    for starts, marks, leaves in (([-1, 0], b"\0\0", ["one", "two"]), ([-1, 0], b"", ["one"]), ([-1, 5], b"\0", ["x"])):
        with pytest.raises(ValueError, match="frame"):
            line_scan.read_lines(starts, marks, "", leaves, form_of, trace, forms)


phrase = st.sampled_from(sorted(spelling for _, spelling in vocabulary().labels.values()))
cue = st.sampled_from(["will be delivered", "delivered", "thank you for your order", "order", "if", "free shipping"])
gap = st.text("-./'°()_ 0#&:²٣\n", max_size=4)


@settings(max_examples=400, deadline=None)
@given(st.lists(phrase | cue | gap | st.just(" ") | st.text(max_size=3), max_size=8), gap)
def test_phrases(pieces, joint):
    for line in ("".join(pieces), " ".join(pieces), " ".join(pieces).replace(" ", joint)):
        assert phrase_scan.find_phrases(plain(line)) == plain_find_phrases(plain(line))
