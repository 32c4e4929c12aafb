"""Sorts the MIME parts of a mail into its HTML body, its text body and the rest."""

import re

from .mime import Part

_FRAGMENT = re.compile(rb"\s*<(?:body|center|div|head|meta|p|style|table)[\s>]", re.IGNORECASE)
_DOCUMENT = re.compile(rb"\s*<(?:!doctype html|html[\s>])", re.IGNORECASE)
_LONGEST_FLOWED = 2_000_000  # characters; nobody types more, and joining costs a call for each paragraph
_FLOWED = re.compile(r"^(>*+)(?!-- $).*+(?<= )(?:\n\1(?!>|-- $).++(?<= ))*+(?:\n\1(?!>|-- $).++)?", re.MULTILINE)


class BodyParts:
    """The bodies of a mail, and its other parts, each decoded on first use. For a forward, those of the original."""

    __slots__ = ("_texts", "alternatives", "markup", "parts", "pictures")

    def __init__(self, root: Part) -> None:
        self.parts: list[Part] = []  # all but the bodies: each has `type`, `content_id`, `filename` and `content`
        self.alternatives: list[Part] = []  # those of `parts` that restate the body, as an invitation's calendar does
        self.pictures: dict[str, bytes] = {}  # the `cid:` and `data:` pictures, by their source in the shape
        html_parts, texts = self._bodies(root)
        if not html_parts and not any(part.content.strip() for part in texts):
            html_parts, texts = self._file_as_body()
        self.markup = b"".join([part.utf8 for part in html_parts])  # the HTML, in valid UTF-8
        self._texts: list[Part] | str = texts
        if not html_parts and texts:  # HTML that is declared as text, or not at all
            text = texts[0].utf8
            if _DOCUMENT.match(text) or ("content-type" not in texts[0].headers and _FRAGMENT.match(text)):
                self.markup, self._texts = text, texts[1:]

    @property
    def html(self) -> str:
        """Empty where the mail has none."""
        return self.markup.decode()

    @property
    def text(self) -> str:
        """The plain-text body, with `\\n` for line ends. Empty where the mail has none."""
        if not isinstance(self._texts, str):
            self._texts = "\n".join(map(_text_of, self._texts))
        return self._texts

    def replace_bodies(self, markup: bytes, text: str) -> None:
        self.markup, self._texts = markup, text

    def _bodies(self, part: Part) -> tuple[list[Part], list[Part]]:
        """The HTML and the text parts to show, in order. Apple Mail cuts one body into several, around attachments."""
        if not part.children:
            if part.type in ("text/html", "text/plain") and not part.is_file:
                if part.type == "text/plain":
                    return [], [part]
                return [part] if part.content and not part.content.isspace() else [], []
            self.parts.append(part)
            return [], []
        html_parts: list[Part] = []
        texts: list[Part] = []
        for child in part.children:
            more_html_parts, more_texts = self._bodies(child)
            if part.type == "multipart/alternative":
                html_parts, texts = more_html_parts or html_parts, texts or more_texts
                if self.parts and self.parts[-1] is child and not child.is_file:
                    self.alternatives.append(child)
            else:
                html_parts += more_html_parts
                texts += more_texts
        if part.type == "multipart/mixed" and html_parts and texts and part.children[0] is texts[0]:
            # HTML that restates a text is longer than it. A shorter one was added on the way, like a list's footer.
            html_parts = html_parts if sum(len(html.content) for html in html_parts) >= len(texts[0].content) else []
        return html_parts, texts

    def _file_as_body(self) -> tuple[list[Part], list[Part]]:
        """Some scripts give the only body a file name."""
        for kind in ("text/html", "text/plain", "text/enriched"):
            for part in self.parts:
                if part.type == kind:
                    self.parts.remove(part)
                    return ([part], []) if kind == "text/html" else ([], [part])
        return [], []


def _text_of(part: Part) -> str:
    text = part.utf8.decode().replace("\r\n", "\n").replace("\r", "\n")
    if part.parameters.get("format", "").lower() != "flowed" or len(text) > _LONGEST_FLOWED:
        return text
    # RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply.
    separator = "" if part.parameters.get("delsp", "").lower() == "yes" else " "
    return _FLOWED.sub(lambda run: _unflow(run[1], run[0], separator), text)


def _unflow(quotes: str, run: str, separator: str) -> str:
    return run.replace(f" \n{quotes} ", separator).replace(f" \n{quotes}", separator)
