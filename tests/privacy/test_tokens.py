"""The compiled tokeniser cuts as the pattern does."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from mailstencil.models.privacy import tokens


def test_tokens_and_words():
    text = "Café_7b ships 2 日本, ok"
    assert tokens.tokens_of(text) == ["Café", "_", "7b", "ships", "2", "日", "本", ",", "ok"]
    assert tokens.words_of(text) == ["Café", "ships", "日", "本", "ok"]


@given(st.text("aé1²_ \xa0-日ก๑") | st.text())
@example(" a".join(map(chr, range(0x20000))))
@settings(deadline=None)
def test_compiled_equals_plain(text):
    assert tokens.tokens_of(text) == tokens.plain_tokens_of(text)
    assert tokens.words_of(text) == tokens.plain_words_of(text)
