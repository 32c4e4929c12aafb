"""A generated stream of mail, each with the truth about it. Every sender, person and product is invented."""

from .stream import Generated, generate

__all__ = ["Generated", "generate"]
