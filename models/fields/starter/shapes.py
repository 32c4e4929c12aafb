"""Makes up identifiers, phone numbers and company names in the shapes that real ones have."""

import re
from random import Random

_ALPHABETS = {
    "#": "0123456789",
    "%": "123456789",
    "@": "ABCDEFGHJKLMNPQRSTUVWYZ",
    "*": "ABCDEFGHJKLMNPQRSTUVWYZ23456789",
}
_ALPHABETS["?"] = "0123456789abcdef"
_NUMBERS = (
    "%###;%####;%#####;%######;%#######;%########;%#########;%###########;%##############;%##-#######-#######;@%#######;"
    "@@%#####;@@@-%#####;@@-%####-####;%###-####;2025-#####;@@@%#########;%*******;@**%***@**;%#####-@@;000%#####;"
    "@@/25/%####;%#-#####-#####;@@@.%###-####-####;%???????-????-????;@%##-#######;@@%###############"
)
# In a shape, `#` is a digit, `%` one above 0, `@` a capital, `*` either, and `?` a hexadecimal digit.
SHAPES = {
    "order": _NUMBERS,
    "id": _NUMBERS,
    "invoice": _NUMBERS + ";INV-#####;%*******-000%;F2025#####;%###-####-####;R-%#######",
    "code": "@*****;@@@@@@;*@**%*;@@%@@@;%*@***;%#######;%#########;@@*******%;@@@-%#####;"
    "%###.###.###;%############;@%####",
    "tracking": "1Z***###0#########;%###########;%#########;0%############;JJD00##############;"
    "%### #### ####;@@%##########;"
    "TBA%###########;3S@@@@%########;%@%##########;@%##@@##########;"
    "%#######################;%###-####-####;%############",
    "digits": "%#######;%#########;%###########;%## ### ###;%###-####-##",
    "phone": "0%## ### ####;+%# %## ### ###;(%##) ###-####;0800 ######;1-8##-###-####;0% ## ## ## ##;1800%######",
    "pin": "%###;%#####;%#####;%## ###",
    "flight": "@@%##;@@ %###;@% %##;@@%###;@@0###;@@%###",
    "seat": "%@;1#@;2#@",
    "n": "%;%;1#;30",
    "percent": "10;15;20;25;30;40;5",
    "points": "%##;%###;%#;%####",
    "zip": "%####",
    "iban": "@@## #### #### #### #### ##;@@####################",
    "coupon": "SAVE%0;WELCOME1#;@@@@%0;********;SPRING2#;@@@-****-****;FREESHIP;VIP%5;HELLO%;EXTRA%0",
    "mask": "****;**** ;•••• ;XXXX;XX;xxxx-xxxx-xxxx-;**** **** **** ;...;x;*;XXXXXXXX;••",
}
# Of a name, an invented word, four digits and three capitals.
_STYLES = {
    "company": ("{3}", "{1}.com", "House of {1}", "{1} {0}", "{3} {1} Co", "{1} Parts Direct GmbH"),
    "descriptor": ("{0} #{2}", "{0} {2}", "{3}*{0}", "{3} *{0}", "{1}.com", "{0} {1}", "{3}", "{1} {3} {1}.com/bill"),
}
_STARTS = "Al Bel Cor Dan El Fen Gal Hol Iv Jun Kel Lum Mar Nor Os Pel Quil Ros Sol Tam Ul Ver Wil Yar Zen Brav Trel"
_ENDS = "ora ix ano ery ica by mont wick ava io eta field una ello ara is on ley"


def shaped(random: Random, name: str) -> str:
    shape = random.choice(SHAPES[name].split(";"))
    return shape if name == "mask" else "".join(random.choice(_ALPHABETS.get(sign, sign)) for sign in shape)


def brand(random: Random) -> str:
    return random.choice(_STARTS.split()) + random.choice(_ENDS.split())


def restyled(random: Random, name: str, style: str) -> str:
    """A name as carriers (`company`) and card statements (`descriptor`) print it: often in capitals, or with more."""
    if not name.isascii() or random.random() < 0.45:
        return name
    if random.random() < 0.4:
        number, initials = f"{random.randrange(10_000):04}", "".join(random.choices(_ALPHABETS["@"], k=3))
        name = random.choice(_STYLES[style]).format(name, brand(random), number, initials)
    return name.upper() if random.random() < (0.9 if style == "descriptor" else 0.4) else name


def tracking_number(random: Random) -> str:
    """A carrier's own shape, or a postal one (S10 or IMpb), whose check digit is wrong one time in five."""
    if random.random() < 0.65:
        return shaped(random, "tracking")
    error = random.random() < 0.2
    if random.random() < 0.5:
        serial = f"{random.randrange(10**8):08}"
        check = 11 - sum(int(digit) * int(weight) for digit, weight in zip(serial, "86423597", strict=True)) % 11
        prefix, country = random.choice(["RR", "LX", "CP", "EE"]), random.choice(["GB", "US", "DE", "BR", "CN", "FR"])
        return f"{prefix}{serial}{({10: 0, 11: 5}.get(check, check) + error) % 10}{country}"
    serial = random.choice(["94001", "92612", "003"]) + f"{random.randrange(10**16):016}"
    number = serial + str((error - 3 * sum(map(int, serial[::-2])) - sum(map(int, serial[-2::-2]))) % 10)
    return " ".join(re.findall(".{1,4}", number)) if random.random() < 0.25 else number
