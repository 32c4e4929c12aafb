"""The body of an Outlook item that is kept as compressed RTF. It often wraps the original HTML ([MS-OXRTFEX])."""

import re

from compressed_rtf import decompress
from striprtf.striprtf import rtf_to_text

# Unpacking and reading are Python loops, which take seconds at this size. More is mostly pictures.
LARGEST_RTF = 1 << 18  # bytes, as compressed

_ONLY_FOR_RTF = re.compile(r"\\htmlrtf1?(?!\d).*?(?:\\htmlrtf0 ?|\Z)", re.DOTALL)
_HTML_TAG = re.compile(r"\\\*\\htmltag\d* ?")
# striprtf searches these groups with patterns whose time is cubic or worse. Under another name it passes them over.
_SLOW_GROUP = re.compile(r"\\(?:fonttbl|fldinst)", re.IGNORECASE)


def rtf_body(packed: bytes) -> tuple[str, str]:
    """The HTML and the plain text, of which one at least is empty. Both are, if the RTF is damaged or too large."""
    if len(packed) > LARGEST_RTF:
        return "", ""
    try:
        rtf = _SLOW_GROUP.sub(r"\\*\\skipped", decompress(packed).decode("latin-1"))
        if "\\fromhtml" in rtf[:200]:
            return _text(_HTML_TAG.sub("", _ONLY_FOR_RTF.sub("", rtf))), ""
        return "", _text(rtf)
    except Exception:  # compressed_rtf raises no narrower class
        return "", ""


def _text(rtf: str) -> str:
    """RTF writes a character beyond U+FFFF as two surrogates."""
    text: str = rtf_to_text(rtf, errors="replace")  # type: ignore[no-untyped-call]
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
