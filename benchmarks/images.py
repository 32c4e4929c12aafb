"""What reading pictures adds, on generated mail: the image paper's control and treatment (section 4), and the cost.

Each template is one invented sender's campaign with one generated banner, inline, so nothing is fetched. The control
run has OCR off and the treatment run has it on; both count the templates that the catalogue calls offers, which is
when nine tenths of its mails are. Run it with `python -m benchmarks.images`.
"""

import argparse
import base64
import os
import random
import time
from dataclasses import dataclass
from datetime import date, timedelta
from email.message import EmailMessage
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec import structs
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from mailstencil.models.facet import Sighting
from mailstencil.models.images.pictures import Pictures
from mailstencil.schemas import Event, ImageSettings, Settings
from mailstencil.schemas.images import PictureWanted
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.messages import PictureRead
from mailstencil.schemas.shape import Image as Reference
from mailstencil.schemas.shape import Shape
from mailstencil.streams.api import Stencil
from mailstencil.streams.embedded.runner import Runner
from mailstencil.streams.embedded.state_folder import StateFolder

K, RECIPIENTS = 3, 6
SENT = date(2026, 3, 2)
KINDS = ("offer in the picture", "offer in the picture", "offer in the text", "no offer", "no offer")
GOODS = ("boots", "lamps", "teas", "tents", "rugs", "watches", "seeds", "paints", "jackets", "notebooks")
OFFERS = (
    "{n}% OFF ALL {GOODS}",
    "Take ${n} off your next order",
    "FREE SHIPPING on orders over ${n}",
    "Buy one, get one free",
    "Save up to {n}% on {goods}",
    "FLASH SALE|Extra {n}% off",
    "A free gift with every purchase",
    "Half price {goods} this weekend",
    "Clearance|{Goods} now {n}% less",
    "Members get {n}% off",
    "3 for the price of 2",
    "Your ${n} voucher is inside",
)
CODE_LINES = ("Use code {}", "Promo code: {}", "Enter {} at checkout", "WITH CODE {}")
DATE_LINES = ("Valid through {:%B %d, %Y}", "Offer ends {:%d %B %Y}", "Expires {:%b %d}")
# Several have the words and signs of an offer without being one.
OTHERS = (
    "THE NEW {GOODS} ARE HERE|See the collection",
    "How our {goods} are made|Read the story",
    "{n}% of readers chose {goods}|See the survey",
    "Your parcel is on its way|Track it online",
    "Open day|Saturday 14 March, 10:00",
    "We have moved|Visit us at {n} Mill Lane",
    "100% recycled {goods}|Plastic free since 2019",
    "Save the date|Annual meeting, April 9",
    "Our year in numbers|Sales grew {n}%",
    "New {goods} from ${n}|Shop now",
    "Take a day off|Five quiet walks",
    "Our code of conduct|Updated March 1, 2026",
    "",
)
SUBJECTS = ("This week at {}", "News from {}", "{}: have a look", "Spring at {}", "Just for you, from {}")


@dataclass
class Campaign:
    domain: str
    kind: str
    code: str | None
    expires: str | None
    mails: list[bytes]


def fonts() -> list[Path]:
    found = Path("/usr/share/fonts").rglob("*.ttf")
    return sorted(font for font in found if font.name.startswith(("DejaVuS", "Liberation")))


def ground(rng: random.Random, size: tuple[int, int], dark: bool) -> Image.Image:
    """Plain, a gradient, or blurred blotches with grain, as a photo has."""
    low, high = (0, 120) if dark else (140, 255)
    cells = rng.choice([(1, 1), (2, 1), (9, 5)])
    colours = bytes(rng.randint(low, high) for _ in range(3 * cells[0] * cells[1]))
    image = Image.frombytes("RGB", cells, colours).resize(size, Image.Resampling.BICUBIC)
    if cells[1] > 1:
        grain = np.random.default_rng(rng.getrandbits(32)).normal(0, 12, (size[1], size[0], 3))
        image = Image.fromarray(np.clip(np.asarray(image) + grain, 0, 255).astype(np.uint8))
    return image.filter(ImageFilter.GaussianBlur(0.6))


def draw(rng: random.Random, lines: list[str], masked_samples: list[Path]) -> tuple[str, bytes]:
    width, height = rng.choice([(600, 200), (600, 400), (480, 480), (728, 150), (1200, 600), (320, 250)])
    dark = rng.random() < 0.5
    image = ground(rng, (width, height), dark)
    pen = ImageDraw.Draw(image)
    for row, line in enumerate(lines):
        face = rng.choice(masked_samples)
        size = height / (len(lines) + 1) * (0.8 if row == 0 else rng.uniform(0.3, 0.55))
        size = min(size, size * 0.92 * width / ImageFont.truetype(face, size).getlength(line))
        ink = tuple(rng.randint(200, 255) if dark else rng.randint(0, 70) for _ in range(3))
        place = (width / 2, height * (row + 1) / (len(lines) + 1))
        pen.text(place, line, ink, ImageFont.truetype(face, size), anchor="mm")
    image = image.rotate(rng.choice([0, 0, 0, -4, 3]), Image.Resampling.BICUBIC, fillcolor="grey")
    kind, file = rng.choice(["jpeg", "jpeg", "png", "webp", "gif"]), BytesIO()
    image.save(file, kind, quality=rng.randint(40, 85))
    return kind, file.getvalue()


def invent(number: int, rng: random.Random, masked_samples: list[Path]) -> Campaign:
    kind, goods, name = KINDS[number % len(KINDS)], rng.choice(GOODS), f"Shop {number}"
    values = {"n": rng.choice([10, 15, 20, 25, 30, 40]), "goods": goods, "Goods": goods.title(), "GOODS": goods.upper()}
    offer = rng.choice(OFFERS).format(**values).split("|")
    code = f"{rng.choice(['BLOOM', 'HELLO', 'VIP', 'MARCH', 'GO'])}{values['n']}" if rng.random() < 0.7 else None
    expires = SENT + timedelta(rng.randint(3, 40)) if rng.random() < 0.7 else None
    offer += [rng.choice(CODE_LINES).format(code)] if code else []
    offer += [rng.choice(DATE_LINES).format(expires)] if expires else []
    other = [line for line in rng.choice(OTHERS).format(**values).split("|") if line]
    media, content = draw(rng, offer if kind == "offer in the picture" else other, masked_samples)
    body = "".join(f"<p>{line}</p>" for line in offer) if kind == "offer in the text" else ""
    tag = f'<img src="data:image/{media};base64,{base64.b64encode(content).decode()}" alt="{name}">'
    domain, subject, mails = f"shop{number}.example", rng.choice(SUBJECTS).format(name), []
    for person in range(RECIPIENTS):
        mail = EmailMessage()
        mail["From"], mail["To"], mail["Subject"] = f"{name} <news@{domain}>", f"p{person}@example.com", subject
        mail["Date"], mail["List-Unsubscribe"] = f"{SENT:%a, %d %b %Y} 10:00:00 +0000", f"<mailto:leave@{domain}>"
        mail.set_content(f"<p>View in your browser</p>{tag}{body}<p>{name}. Unsubscribe</p>", subtype="html")
        mails.append(mail.as_bytes())
    return Campaign(domain, kind, code, expires.isoformat() if expires else None, mails)


def classify(folder: str, *, ocr: bool) -> tuple[set[str | None], dict[str, Event]]:
    """The domains whose template is an offer, and each domain's last event."""
    with Stencil(settings=Settings(k=K), images=ImageSettings(ocr=ocr)) as stencil:
        last = {event.sender_domain: event for event in stencil.classify_paths(folder) if isinstance(event, Event)}
        return {entry.domain for entry in stencil.templates() if entry.offer}, last


def compare(campaigns: list[Campaign]) -> None:
    with TemporaryDirectory() as folder:
        for number, mail in enumerate(mail for campaign in campaigns for mail in campaign.mails):
            Path(folder, f"{number:05}.eml").write_bytes(mail)
        runs = {"control": classify(folder, ocr=False), "treatment": classify(folder, ocr=True)}
    kinds = {kind: [campaign for campaign in campaigns if campaign.kind == kind] for kind in KINDS}
    print(f"{len(campaigns)} generated templates: " + ", ".join(f"{len(kinds[kind])} with {kind}" for kind in kinds))
    for name, (offers, last) in runs.items():
        found = {kind: sum(campaign.domain in offers for campaign in kinds[kind]) for kind in kinds}
        mails = {kind: sum(last[campaign.domain].offer for campaign in kinds[kind]) for kind in kinds}
        precision = 1 - found["no offer"] / max(len(offers), 1)
        print(f"{name}: {len(offers)} offer templates at 0.9, precision {precision:.2f}; by kind {found}")
        print(f"    whose last mail is an offer: {mails}")
    pairs = [(campaign, runs["treatment"][1][campaign.domain].fields) for campaign in kinds["offer in the picture"]]
    codes = [fields.coupon_codes == [campaign.code] for campaign, fields in pairs if campaign.code]
    dates = [fields.offer_expires == campaign.expires for campaign, fields in pairs if campaign.expires]
    others = [runs["treatment"][1][campaign.domain].fields for campaign in kinds["no offer"]]
    invented = sum(bool(fields.coupon_codes or fields.offer_expires) for fields in others)
    print(f"from pictures: {sum(codes)} of {len(codes)} codes and {sum(dates)} of {len(dates)} expiry dates exact")
    print(f"non-offers given a code or an expiry: {invented}")
    spent = os.times()
    print(f"OCR process: {(spent.children_user + spent.children_system) / len(campaigns):.2f} s of CPU a banner")


def cost(raw: bytes, *, fetch: bool, own_url: bool, mails: int = 3000) -> tuple[float, float]:
    """Microseconds of CPU that a known template's mail takes in the facet, and in the whole templates stage.

    The mail has four shared banners, eight icons and a pixel. The queue is played here, so nothing is fetched.
    """
    settings = ImageSettings(fetch_images=fetch)
    with StateFolder(None, Settings()) as folder:
        runner = Runner(folder, settings)
        stage, base = runner.stage, runner.logic.read(Mail(raw=raw, origin="", time=0))
        assert isinstance(base, Shape)

        def shapes(start: int) -> list[Shape]:
            made = []
            for person in range(start, start + mails):
                images = [Reference(f"https://img.example/banner/{n}.png", "", 600) for n in range(4)]
                images += [Reference(f"https://img.example/icon/{n}.png", "", 32, 32) for n in range(8)]
                images.append(Reference(f"https://t.example/{person}", "", *(() if own_url else (1, 1))))
                made.append(structs.replace(base, recipient=f"{person:016x}", images=images))
            return made

        store = folder.templates()
        outcome = stage.process(shapes(0))
        store.apply(outcome.changes)
        wanted = [record for record in outcome.outbox if isinstance(record, PictureWanted)]
        notices = [PictureRead(domain=one.domain, picture=one.picture, lines=["New for spring"]) for one in wanted]
        store.apply(stage.process(notices).changes)
        batch, start = shapes(mails), time.process_time()
        outcome = stage.process(batch)
        whole = time.process_time() - start
        store.apply(outcome.changes)
        event = outcome.results[-1]
        assert isinstance(event, Event)
        facet = Pictures(stage.context, settings, lambda *_: None)
        sightings: list[Sighting] = [stage.registry.place(shape) for shape in shapes(2 * mails)]
        start = time.process_time()
        for sighting in sightings:
            facet.on_mail(sighting, event)
        return (time.process_time() - start) / mails * 1e6, whole / mails * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--templates", type=int, default=100, help="0 measures only the cost of a mail")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, masked_samples = random.Random(options.seed), fonts()
    if not masked_samples:
        parser.error("install the fonts DejaVu or Liberation")
    if options.templates:
        compare([invent(number, rng, masked_samples) for number in range(options.templates)])
    raw = invent(3, rng, masked_samples).mails[0]
    for name, fetch, own_url in (("off", False, False), ("on", True, False), ("on, a per-person URL", True, True)):
        facet, whole = cost(raw, fetch=fetch, own_url=own_url)
        print(f"fetching {name}: {facet:.1f} us a mail, {facet / whole:.2f} of the templates stage")


if __name__ == "__main__":
    main()
