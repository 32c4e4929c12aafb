"""Makes text safe to show on a terminal, which would otherwise obey the control codes in it."""

import re

# C0 and C1 controls, and the marks that reorder the rest of a line. Joiners stay: they are spelling.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` on one line, with a space for each control. For all that comes from mail, tables or the names of files."""
    return _CONTROLS.sub(" ", text)
