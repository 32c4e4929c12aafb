"""Makes up the details of one mail: what its template shows, and the fields that a reader should find in it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from random import Random
from typing import Any

from ...schemas.fields import Fields, Flight, Item, Occasion, Stay
from .cast import Script, Sender, world
from .locales import Locale, decimal


@dataclass(slots=True)
class Scene:
    """What a story starts from. It adds to `shown`, the template's variables."""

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


def _basket(scene: Scene) -> list[tuple[str, int, int]]:
    """One to nine lines of name, quantity and cents; mostly few."""
    goods = scene.sender.goods
    places = scene.rng.sample(range(len(goods)), 1 + int(9 * scene.rng.random() ** 2.5))
    lines = [(place, 1 if scene.chance(0.75) else scene.number(2, 4)) for place in places]
    return [(goods[place], quantity, quantity * (450 + place * 1370 % 6100)) for place, quantity in lines]


def _order_id(scene: Scene) -> str:
    order_id = scene.shown["order_id"] = f"{scene.sender.name[0]}-{scene.number(1_000_000, 9_999_999)}"
    return order_id


def order(scene: Scene) -> Fields:
    money, basket = scene.locale.money, _basket(scene)
    subtotal = sum(cents for _, _, cents in basket)
    discount = subtotal // 10 if scene.chance(0.3) else 0
    shipping = 495 if subtotal < 6000 else 795
    scene.shown.update(
        items=[(name, quantity, money(cents)) for name, quantity, cents in basket],
        subtotal=money(subtotal),
        discount=discount and money(discount),
        shipping=money(shipping),
        arrival=scene.locale.day(scene.later(2, 6)),
    )
    items = [Item(name=name, quantity=quantity, amount=decimal(cents)) for name, quantity, cents in basket]
    return scene.paid(subtotal - discount + shipping, order_ids=[_order_id(scene)], items=items)


def parcel(scene: Scene) -> Fields:
    basket = _basket(scene) if scene.sender.goods else []
    tracking = f"PW{scene.number(10**11, 10**12 - 1)}"
    scene.shown.update(
        items=[(name, quantity, "") for name, quantity, _ in basket],
        tracking=tracking,
        arrival=scene.locale.day(scene.later(1, 4)),
    )
    if not basket:  # a carrier knows nothing of the order
        return Fields(tracking_numbers=[tracking])
    items = [Item(name=name, quantity=quantity) for name, quantity, _ in basket]
    return Fields(merchant=scene.sender.name, order_ids=[_order_id(scene)], tracking_numbers=[tracking], items=items)


def refund(scene: Scene) -> Fields:
    return scene.paid(scene.number(900, 14_000), order_ids=[_order_id(scene)], direction="in")


def flight(scene: Scene) -> Fields:
    here, there = scene.rng.sample(world().words["airports"], 2)
    day = scene.later(1, 1) if scene.script.kind == "check-in" else scene.later(7, 90)
    flights, legs = [], []
    for origin, to in [(here, there), (there, here)][
        : 2 if scene.script.kind == "booking" and scene.chance(0.6) else 1
    ]:
        departs = datetime(day.year, day.month, day.day, scene.number(6, 19), 5 * scene.number(0, 11))
        arrives = departs + timedelta(minutes=5 * scene.number(14, 44))
        number, start, end = f"ZQ{scene.number(100, 2999)}", departs.isoformat(), arrives.isoformat()
        flights.append(Flight(number=number, origin=origin[-4:-1], to=to[-4:-1], departs=start, arrives=end))
        legs.append((flights[-1], origin, to, scene.locale.day(day), start[11:16], end[11:16]))
        day += timedelta(scene.number(2, 14))
    code = scene.code()
    scene.shown.update(code=code, legs=legs, seat=f"{scene.number(3, 34)}{scene.rng.choice('ABCDEF')}")
    if scene.script.kind == "check-in":
        return Fields(merchant=scene.sender.name, confirmation_codes=[code], flights=flights)
    return scene.paid(scene.number(7900, 74_000) * len(legs), confirmation_codes=[code], flights=flights)


def stay(scene: Scene) -> Fields:
    first, nights, code = scene.later(5, 80), scene.number(1, 8), str(scene.number(10**8, 10**9 - 1))
    last, day = first + timedelta(nights), scene.locale.day
    booked = Stay(name=scene.rng.choice(scene.sender.goods), check_in=first.isoformat(), check_out=last.isoformat())
    scene.shown.update(code=code, stay=booked, check_in=day(first), check_out=day(last), nights=nights)
    return scene.paid(nights * scene.number(6900, 26_000), confirmation_codes=[code], stays=[booked])


def occasion(scene: Scene) -> Fields:
    day, hour, code = scene.later(2, 60), f"{scene.number(10, 20)}:{scene.rng.choice(('00', '30'))}", scene.code()
    event = Occasion(
        name=scene.rng.choice(scene.sender.goods), starts=f"{day}T{hour}:00", location=scene.word("venues")
    )
    seats = scene.number(1, 4)
    scene.shown.update(code=code, event=event, day=scene.locale.day(day), hour=hour, seats=seats)
    return scene.paid(seats * 50 * scene.number(30, 150), confirmation_codes=[code], events=[event])


def bill(scene: Scene) -> Fields:
    due, plan, usage = scene.later(10, 28), 100 * scene.number(9, 45), scene.number(120, 16_000)
    money = scene.locale.money
    scene.shown.update(due=scene.locale.day(due), plan=money(plan), usage=money(usage), units=usage // 17)
    lines = zip(scene.sender.goods, (plan, usage), strict=True)
    items = [Item(name=name, amount=decimal(cents)) for name, cents in lines]
    return scene.paid(plan + usage, due_date=due.isoformat(), items=items)


def subscription(scene: Scene) -> Fields:
    scene.shown["renews"] = scene.locale.day(scene.later(30, 30))
    return scene.paid(scene.rng.choice((599, 1099, 1699)))


def card_payment(scene: Scene) -> Fields:
    shop = scene.shown["shop"] = scene.word("shops")
    return scene.paid(scene.number(250, 32_000), merchant=shop)


def deposit(scene: Scene) -> Fields:
    scene.shown.update(payer=f"{scene.word('first')} {scene.word('last')}")
    scene.shown.update(balance=scene.locale.money(scene.number(400_000, 990_000)))
    return scene.paid(scene.number(2000, 380_000), merchant=None, direction="in")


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


def newsletter(scene: Scene) -> Fields:
    scene.shown.update(_edition(scene.sender, (scene.today.toordinal() - 1) // 7))
    return Fields()


def campaign(scene: Scene) -> Fields:
    newsletter(scene)
    sunday = scene.today + timedelta(6 - scene.today.weekday())
    scene.shown["expires"] = scene.locale.day(sunday)
    return Fields(coupon_codes=[scene.shown["coupon"]], offer_expires=sunday.isoformat())


def notice(scene: Scene) -> Fields:
    scene.shown.update(device=scene.word("devices"), place=scene.word("towns"))
    return Fields()


def letter(scene: Scene) -> Fields:
    scene.shown.update(
        topic=scene.word("topics"),
        greeting=scene.word("greetings"),
        lines=scene.rng.sample(world().words["chat"], scene.number(1, 6)),
        farewell=scene.word("farewells"),
    )
    return Fields()


STORIES: dict[str, Callable[[Scene], Fields]] = {
    story.__name__: story
    for story in (
        *(order, parcel, refund, flight, stay, occasion, bill, subscription),
        *(card_payment, deposit, newsletter, campaign, notice, letter),
    )
}
