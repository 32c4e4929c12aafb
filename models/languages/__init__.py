"""Loads the words of each language from its folder, `<code>/`. docs/languages.md describes the files.

Patterns are compiled from these words when their modules are imported, so the set of languages is fixed for the life
of a process.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_roots = [Path(__file__).parent]
_without_phrases: set[str] = set()


def configure(*more_roots: Path, without_phrases: tuple[str, ...] = ()) -> None:
    """Add directories of language folders, or leave out some languages' `fields.toml` and `categories.toml`.

    This is for tests and evaluations. Call it before importing the rest of `models`.
    """
    if folders.cache_info().currsize:
        raise RuntimeError("the languages are already loaded")
    _roots.extend(more_roots)
    _without_phrases.update(without_phrases)


@cache
def folders() -> dict[str, Path]:
    """Each language's folder, by code, in the order of the codes."""
    return dict(sorted({file.parent.name: file.parent for root in _roots for file in root.glob("*/*.toml")}.items()))


def phrase_files(name: str) -> dict[str, Path]:
    """The `fields.toml` or `categories.toml` of each language that has one."""
    files = {code: folder / name for code, folder in folders().items() if code not in _without_phrases}
    return {code: file for code, file in files.items() if file.exists()}


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


@cache
def _words(code: str) -> dict[str, dict[str, str]]:
    file = folders()[code] / "words.toml"
    return read_toml(file) if file.exists() else {}


def word_lists(section: str, code: str | None = None) -> dict[str, list[str]]:
    """The lists in one section of `words.toml`, by name: one language's, or those of all languages joined."""
    lists: dict[str, list[str]] = {}
    for language in [code] if code else folders():
        for name, listing in _words(language).get(section, {}).items():
            lists.setdefault(name, []).extend(" ".join(word.split()) for word in listing.split(",") if word.strip())
    return lists


def meanings(section: str) -> dict[str, str]:
    """The name of the list that holds each word of a section."""
    return {word: name for name, words in word_lists(section).items() for word in words}
