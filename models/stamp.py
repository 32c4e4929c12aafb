"""Checks that stored state was made with the current secret, k and distance, and not by a later release."""

from ..schemas.settings import Settings
from ..schemas.stamp import STATE_FORMAT, Stamp
from .errors import CannotRun
from .privacy.keys import Keys


def stamp_of(settings: Settings, keys: Keys) -> Stamp:
    return Stamp(secret=keys.fingerprint(), k=settings.k, distance=settings.distance)


def check_stamp(stored: Stamp, wanted: Stamp, place: str) -> None:
    """Raise CannotRun, with advice, if the state at `place` cannot be used with the wanted settings."""
    if stored.format > STATE_FORMAT:
        raise CannotRun(f"{place} was written by a later mailstencil (format {stored.format}): upgrade this one")
    if stored.secret != wanted.secret:
        raise CannotRun(f"{place} was made with another secret: set MAILSTENCIL_SECRET to that one, or start afresh")
    for flag, was, now in (("--k", stored.k, wanted.k), ("--distance", stored.distance, wanted.distance)):
        if was != now:
            raise CannotRun(f"{place} was made with {flag} {was}, not {now}: pass {flag} {was}, or start afresh")
