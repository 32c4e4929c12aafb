"""Tells the junk rows of a table (spacers, menus, legal text, script debris) from those that hold data."""

from .row_filter import RowFilter, is_junk, starter

__all__ = ["RowFilter", "is_junk", "starter"]
