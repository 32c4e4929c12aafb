"""Makes up the details of one mail: what its template shows, and the fields that a reader should find in it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from random import Random
from typing import Any

from msgspec.structs import replace

from ...schemas.fields import Fields, Flight, Item, Occasion, Stay
from .locales import Locale, decimal
from .senders import Script, Sender, world


@dataclass(slots=True)
class MailContext:
    """The inputs of one mail. Each function below adds to `shown`, the template's variables."""

    rng: Random
    script: Script
    sender: Sender
    locale: Locale
    today: date
    shown: dict[str, Any]

    def number(self, low: int, high: int) -> int:
        return low + int(self.rng.random() * (high - low + 1))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def word(self, kind: str) -> str:
        return self.rng.choice(world().words[kind])

    def code(self) -> str:
        letters = "".join(self.rng.choices("ABCDEFGHJKLMNPQRSTUVWXYZ", k=5))
        return f"{letters[:2]}{self.number(2, 9)}{letters[2:]}"

    def later(self, low: int, high: int) -> date:
        return self.today + timedelta(self.number(low, high))

    def paid(self, cents: int, **more: Any) -> Fields:
        self.shown["total"] = self.locale.money(cents)
        more = {"merchant": self.sender.name, "direction": "out"} | more
        return Fields(total=decimal(cents), currency=self.locale.currency, **more)


def annotated(fields: Fields) -> Fields:
    """Without the fields whose true values the generator does not note."""
    unnoted = ("offer_text", "account", "paid_on", "expected_delivery", "renews_on", "carrier")
    return replace(fields, **dict.fromkeys(unnoted))


def _basket(context: MailContext) -> list[tuple[str, int, int]]:
    """One to nine lines of name, quantity and cents; mostly few."""
    goods = context.sender.goods
    places = context.rng.sample(range(len(goods)), 1 + int(9 * context.rng.random() ** 2.5))
    lines = [(place, 1 if context.chance(0.75) else context.number(2, 4)) for place in places]
    return [(goods[place], quantity, quantity * (450 + place * 1370 % 6100)) for place, quantity in lines]


def _order_id(context: MailContext) -> str:
    order_id = context.shown["order_id"] = f"{context.sender.name[0]}-{context.number(1_000_000, 9_999_999)}"
    return order_id


def order(context: MailContext) -> Fields:
    money, basket = context.locale.money, _basket(context)
    subtotal = sum(cents for _, _, cents in basket)
    discount = subtotal // 10 if context.chance(0.3) else 0
    shipping = 495 if subtotal < 6000 else 795
    context.shown.update(
        items=[(name, quantity, money(cents)) for name, quantity, cents in basket],
        subtotal=money(subtotal),
        discount=discount and money(discount),
        shipping=money(shipping),
        arrival=context.locale.day(context.later(2, 6)),
    )
    items = [Item(name=name, quantity=quantity, amount=decimal(cents)) for name, quantity, cents in basket]
    return context.paid(subtotal - discount + shipping, order_ids=[_order_id(context)], items=items)


def parcel(context: MailContext) -> Fields:
    basket = _basket(context) if context.sender.goods else []
    tracking = f"PW{context.number(10**11, 10**12 - 1)}"
    context.shown.update(
        items=[(name, quantity, "") for name, quantity, _ in basket],
        tracking=tracking,
        arrival=context.locale.day(context.later(1, 4)),
    )
    fields = Fields(tracking_numbers=[tracking])
    fields.parcel_status = "delivered" if context.script.kind == "delivery" else "in_transit"
    if basket:  # a carrier knows nothing of the order
        fields.merchant, fields.order_ids = context.sender.name, [_order_id(context)]
        fields.items = [Item(name=name, quantity=quantity) for name, quantity, _ in basket]
    return fields


def refund(context: MailContext) -> Fields:
    return context.paid(context.number(900, 14_000), order_ids=[_order_id(context)], direction="in")


def flight(context: MailContext) -> Fields:
    here, there = context.rng.sample(world().words["airports"], 2)
    day = context.later(1, 1) if context.script.kind == "check-in" else context.later(7, 90)
    flights, legs = [], []
    for origin, to in [(here, there), (there, here)][
        : 2 if context.script.kind == "booking" and context.chance(0.6) else 1
    ]:
        departs = datetime(day.year, day.month, day.day, context.number(6, 19), 5 * context.number(0, 11))
        arrives = departs + timedelta(minutes=5 * context.number(14, 44))
        number, start, end = f"ZQ{context.number(100, 2999)}", departs.isoformat(), arrives.isoformat()
        flights.append(Flight(number=number, origin=origin[-4:-1], to=to[-4:-1], departs=start, arrives=end))
        legs.append((flights[-1], origin, to, context.locale.day(day), start[11:16], end[11:16]))
        day += timedelta(context.number(2, 14))
    code = context.code()
    context.shown.update(code=code, legs=legs, seat=f"{context.number(3, 34)}{context.rng.choice('ABCDEF')}")
    if context.script.kind == "check-in":
        return Fields(merchant=context.sender.name, confirmation_codes=[code], flights=flights)
    return context.paid(context.number(7900, 74_000) * len(legs), confirmation_codes=[code], flights=flights)


def stay(context: MailContext) -> Fields:
    first, nights, code = context.later(5, 80), context.number(1, 8), str(context.number(10**8, 10**9 - 1))
    last, day = first + timedelta(nights), context.locale.day
    booked = Stay(name=context.rng.choice(context.sender.goods), check_in=first.isoformat(), check_out=last.isoformat())
    context.shown.update(code=code, stay=booked, check_in=day(first), check_out=day(last), nights=nights)
    return context.paid(nights * context.number(6900, 26_000), confirmation_codes=[code], stays=[booked])


def occasion(context: MailContext) -> Fields:
    day, hour, code = (
        context.later(2, 60),
        f"{context.number(10, 20)}:{context.rng.choice(('00', '30'))}",
        context.code(),
    )
    event = Occasion(
        name=context.rng.choice(context.sender.goods), starts=f"{day}T{hour}:00", location=context.word("venues")
    )
    seats = context.number(1, 4)
    context.shown.update(code=code, event=event, day=context.locale.day(day), hour=hour, seats=seats)
    return context.paid(seats * 50 * context.number(30, 150), confirmation_codes=[code], events=[event])


def bill(context: MailContext) -> Fields:
    due, plan, usage = context.later(10, 28), 100 * context.number(9, 45), context.number(120, 16_000)
    money = context.locale.money
    context.shown.update(due=context.locale.day(due), plan=money(plan), usage=money(usage), units=usage // 17)
    lines = zip(context.sender.goods, (plan, usage), strict=True)
    items = [Item(name=name, amount=decimal(cents)) for name, cents in lines]
    return context.paid(plan + usage, due_date=due.isoformat(), items=items)


def subscription(context: MailContext) -> Fields:
    context.shown["renews"] = context.locale.day(context.later(30, 30))
    return context.paid(context.rng.choice((599, 1099, 1699)))


def card_payment(context: MailContext) -> Fields:
    shop = context.shown["shop"] = context.word("shops")
    return context.paid(context.number(250, 32_000), merchant=shop)


def deposit(context: MailContext) -> Fields:
    context.shown.update(payer=f"{context.word('first')} {context.word('last')}")
    context.shown.update(balance=context.locale.money(context.number(400_000, 990_000)))
    return context.paid(context.number(2000, 380_000), merchant=None, direction="in")


@lru_cache(maxsize=64)
def _edition(sender: Sender, week: int) -> dict[str, Any]:
    """What all recipients of one week's mailing see."""
    rng, words = Random(f"{sender.address} {week}"), world().words
    percent = rng.choice((10, 15, 20, 25, 30, 40))
    headlines = rng.sample(sender.goods, rng.randint(3, 7))
    return {
        "issue": week % 1000,
        "percent": percent,
        "coupon": f"{words['coupons'][week % len(words['coupons'])]}{percent}",
        "picks": [(name, world().locales[sender.locale].money(100 * rng.randint(9, 120) - 1)) for name in headlines],
        "articles": [(name, " ".join(rng.sample(words["prose"], 3)), rng.randrange(4)) for name in headlines],
    }


def newsletter(context: MailContext) -> Fields:
    context.shown.update(_edition(context.sender, (context.today.toordinal() - 1) // 7))
    return Fields()


def campaign(context: MailContext) -> Fields:
    newsletter(context)
    sunday = context.today + timedelta(6 - context.today.weekday())
    context.shown["expires"] = context.locale.day(sunday)
    return Fields(coupon_codes=[context.shown["coupon"]], offer_expires=sunday.isoformat())


def notice(context: MailContext) -> Fields:
    context.shown.update(device=context.word("devices"), place=context.word("towns"))
    return Fields()


def letter(context: MailContext) -> Fields:
    context.shown.update(
        topic=context.word("topics"),
        greeting=context.word("greetings"),
        lines=context.rng.sample(world().words["chat"], context.number(1, 6)),
        farewell=context.word("farewells"),
    )
    return Fields()


CONTENT_MAKERS: dict[str, Callable[[MailContext], Fields]] = {
    story.__name__: story
    for story in (
        *(order, parcel, refund, flight, stay, occasion, bill, subscription),
        *(card_payment, deposit, newsletter, campaign, notice, letter),
    )
}
