"""Plants a unique string in every place where a mail can carry text, and looks for its traces."""

import base64
import hashlib
import io
import json
import random
import re
import string
import zipfile
import zlib
from email.message import EmailMessage

from mailstencil.models.categories.vectors import feature_ids
from mailstencil.models.categories.words import STEM_LENGTH, stems
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import Mail

PLACES = (  # noqa: SIM905
    "leaf word bold hidden label value coupon item text subject sender_name address subdomain domain recipient_name "
    "recipient link link_text image image_host alt attribute comment title tag file_name file_type message_id list_id "
    "json_ld json_ld_type microdata calendar folder invoice_seller wallet_pass hotel"
).split()
FIXED = "Thank you for your order"


def plant(seed):
    """A word for each place. It ends in letters that no stemmer takes off."""
    chance = random.Random(seed)
    return {place: "zq" + "".join(chance.choices(string.ascii_lowercase, k=9)) + "k" for place in PLACES}


def mail(words, person, number, *, html=True):
    """A receipt with each of the words in its place."""
    w = words
    message = EmailMessage()
    message["From"] = f"{w['sender_name']} <{w['address']}@{w['subdomain']}.{w['domain']}.example>"
    address = f"{w['recipient']}{person}+tag{number}@example.com"
    message["To"] = f"{w['recipient_name']} <{address.upper() if number % 2 else address}>"
    message["Subject"] = f"Your order {number} from the {w['subject']} shop is confirmed"
    message["Date"] = "Mon, 02 Mar 2026 10:00:00 +0000"
    message["Message-ID"] = f"<{person}.{number}@{w['message_id']}.example>"
    message["List-Id"] = f"<{w['list_id']}.example>"
    total = f"${20 + number % 70}.{person % 10}5"
    common = ["We will write again when it ships.", "Questions? Reply to this mail.", "Keep this receipt for returns."]
    message.set_content(
        "\n".join([FIXED, f"Dear {w['text']}", f"Order number: A-{7000 + number}", f"Total: {total}", *common])
    )
    if html:
        message.add_alternative(
            f"""<html><head><title>{w["title"]}</title><script type="application/ld+json">
            {{"@context": "https://schema.org", "@type": ["Order", "{w["json_ld_type"]}"],
              "merchant": {{"name": "{w["json_ld"]}"}}}}</script></head>
            <body><div style="display:none">{w["hidden"]}</div><!-- {w["comment"]} -->
            <h1 class="{w["attribute"]}">{FIXED}</h1><p>{w["leaf"]}</p><p>Hello {w["word"]}, it is on its way.</p>
            <p><b>{w["bold"]}</b></p><{w["tag"]}>Your details</{w["tag"]}>
            <table><tr><td>Order number</td><td>A-{7000 + number}</td></tr>
            <tr><td>Deliver to</td><td>{w["value"]}</td></tr>
            <tr><td>{w["item"]}</td><td>1</td><td>{total}</td></tr>
            <tr><td>{w["label"]} total</td><td>{total}</td></tr></table>
            <p>Hotel: {w["hotel"]}</p><p>Your room is ready at 15:00</p>
            <p>Check-in: 3 April 2026</p><p>Check-out: 5 April 2026</p>
            <p>Take 10% off with code {w["coupon"].upper()}</p>
            <p itemscope itemtype="https://schema.org/Order"><meta itemprop="name" content="{w["microdata"]}"></p>
            <a href="https://shop.example/{w["link"]}">{w["link_text"]}</a>
            <img src="https://{w["image_host"]}.example/{w["image"]}.png" alt="{w["alt"]}" width="600" height="300">
            {"".join(f"<p>{line}</p>" for line in common)}</body></html>""",
            subtype="html",
        )
    calendar = f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:{w['calendar']}\nDTSTART:20260401\nEND:VEVENT\nEND:VCALENDAR\n"
    message.add_attachment(calendar, subtype="calendar")
    invoice = f"""<Invoice><AccountingSupplierParty><PartyName><Name>{w["invoice_seller"]}</Name></PartyName>
        </AccountingSupplierParty><LegalMonetaryTotal><PayableAmount>{total[1:]}</PayableAmount></LegalMonetaryTotal>
        </Invoice>"""
    message.add_attachment(invoice.encode(), "application", "xml")
    ticket = {"transitType": "PKTransitTypeTrain", "primaryFields": [{"value": w["wallet_pass"]}]}
    with zipfile.ZipFile(wallet := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("pass.json"), json.dumps({"boardingPass": ticket}))
    message.add_attachment(wallet.getvalue(), "application", "vnd.apple.pkpass")
    message.add_attachment(b"...", "application", f"x-{w['file_type']}", filename=f"{w['file_name']}.bin")
    return message.as_bytes()


def taught(words, html=True):
    """Values of the first such receipt, as a person would teach them."""
    if not html:
        return {"greeted": words["text"], "order_ids": "A-7000"}
    return {"place": words["value"], "sum": "20.05", "order_ids": "A-7000", "merchant": words["sender_name"]}


def stream(private, public, k, copies, seed):
    """Mail in which k - 1 people get each private word many times, and a crowd gets the public ones.

    The private words come alone, from their own domain; all together, from the crowd's domain; and a few at a time
    inside the crowd's template, which is past k, and where only the count of each word protects it.
    """
    chance = random.Random(seed)
    variants = [private, private | {"domain": public["domain"]}]
    places = chance.sample([place for place in PLACES if place != "domain"], len(PLACES) - 1)
    variants += [public | {place: private[place] for place in places[start::6]} for start in range(6)]
    # One address for each person, or they would count as more people than they are.
    insiders = [words | {"recipient": private["recipient"]} for words in variants]
    deliveries = [(words, person) for words in insiders for person in range(k - 1) for _ in range(copies)]
    deliveries += [(public, person) for person in range(k, 8 * k) for _ in range(2)]
    chance.shuffle(deliveries)
    return [mail(words, person, number, html=number % 5 > 0) for number, (words, person) in enumerate(deliveries)]


def traces(words):
    """All that would give a word away, with what it is: the word, its usual hashes, and its features' ids."""
    found = {}
    for place, word in words.items():
        found |= dict.fromkeys((form[:STEM_LENGTH].encode() for form in (word, word.upper(), word.title())), place)
        for text in (word, f"{word}.example", f"{word}0@example.com"):
            found[zlib.crc32(text.encode()).to_bytes(4, "little")] = f"the CRC of {place}"
            for name in ("md5", "sha1", "sha256", "blake2b"):
                digest = hashlib.new(name, text.encode()).digest()
                for part in (digest[:8], digest[-8:]):
                    found[part] = found[part.hex().encode()] = f"the {name} of {place}"
    planted = tuple(stems(" ".join(words.values())))
    logic = Logic(Settings(), Keys("any"))
    for html in (False, True):
        shape = logic.read(Mail(raw=mail(words, 0, 0, html=html), origin="", time=0))
        names = [name for name in logic.classifier.read(shape, []).features if name.endswith(planted)]
        assert names
        found |= {one.tobytes(): f"the feature {name}" for name, one in zip(names, feature_ids(names), strict=True)}
    # Shorter n-grams are too few to tell one planted word from another.
    ngrams = {f"letters:{word[-5:]}" for word in words.values()}
    names = list(ngrams & logic.classifier.read(shape, []).features.keys())
    assert names
    found |= {one.tobytes(): f"the n-gram {name}" for name, one in zip(names, feature_ids(names), strict=True)}
    for signature in (shape.layout.x_cluster, shape.layout.stripped):  # the planted tag is in both
        found[signature.encode()] = found[bytes.fromhex(signature)] = "a signature"
    return found


def leaks(needles, haystacks):
    """Each trace that stands in one of these named byte strings, as it is or inside base64."""
    found = set()
    for name, content in haystacks.items():
        encoded = re.findall(rb'"((?:[A-Za-z0-9+/]{4}){4,}(?:[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)?)"', content)
        content = b"\n".join([content, *map(base64.b64decode, encoded)])
        found |= {f"{what} in {name}" for needle, what in needles.items() if needle in content}
    return found
