"""Validates and normalises the names of categories."""

import re

from ...schemas.event import CATEGORIES
from ..errors import BadInput

_CATEGORY = re.compile(r"\w(?:[\w .&/-]{0,62}\w)?")


def usual_case(name: str) -> str:
    """Lower the case of a built-in name, such as `Travel`. A user's own category stays as it was written."""
    return name.lower() if name.lower() in CATEGORIES else name


def check_category(name: str) -> str:
    """Return the name if it is valid for a category, or raise BadInput."""
    if name == "offer":
        raise BadInput("`offer` is not a category: it is a yes or no beside the category")
    if not _CATEGORY.fullmatch(name):
        raise BadInput("a category's name has 1 to 64 letters, digits, spaces or `_.&/-`, and no sign at either end")
    return name
