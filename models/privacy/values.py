"""What a varying piece of text looks like. The name of the group that matches is the name of its placeholder."""

import re

_MONTH = (
    r"(?:jan(?:uary?|vier)?|janeiro|enero|gennaio|feb(?:ruary?|rero|braio)?|février|fevereiro|mar(?:ch|s|zo|ço)?|märz"
    r"|apr(?:ile?)?|a[vb]ril|may|mai|mayo|maio|maggio|jun[ei]?|juin|jun[ih]o|giugno|jul[yi]?|juillet|jul[ih]o|luglio"
    r"|aug(?:ust)?|août|agosto|sept?|septemb(?:er|re)|septiembre|sett?embr[eo]|o[ck]t(?:ober|obre|ubre)?|outubro"
    r"|ottobre|nov(?:ember|embr[eo]|iembre)?|d[eé][cz](?:ember|embr[eo])?|dici?embre)\b"
)
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b,?\ )?"
_CURRENCY = r"(?:(?:US|CA|AU|NZ|MX|HK|R|A|C)?\$|[€£¥₹₩]|(?-i:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|BRL|MXN|SEK|PLN|CZK))"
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
