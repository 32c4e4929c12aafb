"""The pattern by which masking finds values. The name of the group that matches is the name of its placeholder.

Stored samples were cut into pieces by this pattern, so what it matches in a language must not change. That is why it
knows fewer forms than `dates.py` and `money.py`.
"""

import re

from ..languages import word_lists
from .calendar import month_names, weekday_names
from .money import COMMON_CODES
from .normalise import any_of

_MONTHS = [*month_names("masks"), *word_lists("dates")["masked_months"]]
_MONTH = rf"(?:{any_of(_MONTHS)})\b"
_DAYS = [*weekday_names(), *weekday_names("days_abbreviated"), *word_lists("dates")["other_weekdays"]]
_WEEKDAY = rf"(?:(?:{any_of(_DAYS)})\b,?\ )?"
_CODE = any_of(set(COMMON_CODES) - {"NOK", "DKK"})
_CURRENCY = rf"(?:(?:US|CA|AU|NZ|MX|HK|R|A|C)?\$|[€£¥₹₩]|(?-i:{_CODE}))"
_AMOUNT = r"\d{1,9}(?:[.,']\d{3}|\ \d{3}(?=[.,\ ])){0,4}(?:[.,]\d{1,2})?(?!\d)"

# Every repeat is bounded, so that no text makes a search slow.
VALUE = re.compile(
    rf"""(?P<url>(?:https?://|www\.)[^\s<>"]{{0,2000}}[^\s<>".,;:!?)\]])
    |(?P<email>\w[\w.+-]{{0,63}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{1,8}})
    |(?P<money>{_CURRENCY}\ ?{_AMOUNT}|{_AMOUNT}\ ?{_CURRENCY}(?!\w))
    |(?P<date>{_WEEKDAY}(?:\d{{4}}-\d\d-\d\d|\d\d?[./-]\d\d?[./-](?:\d{{4}}|\d\d)
        |\d\d?(?:st|nd|rd|th|er|\.)?\ (?:de\ )?{_MONTH}(?:,?\ (?:de\ )?\d{{4}})?
        |{_MONTH}\.?\ \d\d?(?:st|nd|rd|th)?(?:,?\ \d{{4}})?)(?!\w))
    |(?P<time>\d\d?:\d\d(?::\d\d)?(?:\ ?[ap]m)?(?!\w))
    |(?P<number>(?:\d{{1,3}}(?:[.,]\d{{3}}){{1,4}}|\d{{1,4}})(?:[.,]\d{{1,2}})?(?!\w|-\w))
    |(?P<id>(?=[a-z0-9-]{{0,40}}\d)[a-z0-9]{{1,80}}(?:-[a-z0-9]{{1,80}}){{0,8}}(?![^\W_]))
    """,
    re.VERBOSE | re.IGNORECASE,
)
