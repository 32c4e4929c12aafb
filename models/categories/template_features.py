"""Extracts level two's features, which describe a template as a whole (clustering paper, table 2).

The running summaries behind them have a fixed size. What is unknown yields no feature, and level two has no
intercept, so a plain mbox without actions or traffic is at no disadvantage.
"""

import re
from datetime import date
from functools import lru_cache
from zlib import crc32

from ...schemas.label_state import LabelProfile, SendTimes, Spread
from ...schemas.shape import Shape
from ..facet import Sighting
from ..privacy.keys import Keys
from .mail_features import MailFeatures, bag_of_words
from .phrases import PhraseBook
from .vectors import Features
from .words import GAP, STOP_WORDS, Keep, stems

CHUNKS = 32
CHUNK_WORDS = 8  # on average; about a short sentence
LEAST_SAMPLE = 4  # in fewer mails, constant and variable cannot be told apart
LEAST_TRAFFIC = 20  # fewer mails show no rush hour
RUSH = 0.8  # the paper's share of mail in one hour
# Measures that lie between 0 and 1. All others are counts, and are binned by their logarithm.
RATIOS = ("repetition", "share", "ratio", "similarity")
BIN = 0.15  # the value of one indicator; small, as a template has some forty


def note_mail(profile: LabelProfile, extracted: MailFeatures, sighting: Sighting, keys: Keys) -> None:
    """Add a scored mail's measures to its template's profile."""
    shape, zones, counts = sighting.shape, extracted.zones, extracted.counts
    measures = mail_measures(shape, extracted)
    chunks = _chunks(zones.body, keys)
    if profile.chunks and chunks:
        measures["similarity"] = len(set(chunks) & set(profile.chunks)) / len(chunks)
    profile.chunks = chunks
    if sighting.sampled and sighting.sample_size >= LEAST_SAMPLE and shape.leaves:
        levels = [sighting.occurrences(leaf) / sighting.sample_size for leaf in shape.leaves[:150]]
        for level in (0.5, 0.9):
            measures[f"constant {level} ratio"] = sum(seen >= level for seen in levels) / len(levels)
        for level in (0.1, 0.3):
            measures[f"variable {level} ratio"] = sum(seen <= level for seen in levels) / len(levels)
    for name in ("exclamation", "question", "reply", "forward"):
        measures[f"{name} share"] = counts[name]
    add_spreads(profile, {name: Spread(1, value, value, value) for name, value in measures.items()})
    profile.markup = sorted({*profile.markup, *extracted.markup})


def mail_measures(shape: Shape, extracted: MailFeatures) -> dict[str, float]:
    zones = extracted.zones
    depths = [path.count("/") - 1 for path in shape.layout.paths[:100]] or [0]
    measures = {
        "subject length": len(shape.subject),
        "body length": zones.characters,
        "subject repetition": _repetition(zones.subject),
        "body repetition": _repetition(zones.body),
        "urls": len(shape.links),
        "xpaths": len(shape.leaves),
        "xpath depth": sum(depths) / len(depths),
        "least xpath depth": min(depths),
        "most xpath depth": max(depths),
    }
    for name in ("money", "cards", "airports"):
        measures |= {name: extracted.counts[name], f"{name} share": extracted.counts[name] > 0}
    return measures


def add_spreads(profile: LabelProfile, spreads: dict[str, Spread]) -> None:
    for name, new in spreads.items():
        old = profile.measures.get(name) or Spread(0, 0.0, new.least, new.most)
        least, most = float(min(old.least, new.least)), float(max(old.most, new.most))
        profile.measures[name] = Spread(old.count + new.count, old.total + new.total, least, most)


def _repetition(words: list[str]) -> float:
    telling = [word for word in words if word not in STOP_WORDS]
    return 1 - len(set(telling)) / len(telling) if telling else 0.0


def _chunks(words: list[str], keys: Keys) -> list[bytes]:
    """Hash content-defined chunks of the text, as in PACK: each word's hash decides whether a chunk ends there."""
    words = words[: CHUNKS * CHUNK_WORDS]
    ends = [at + 1 for at, word in enumerate(words) if word and crc32(word.encode()) % CHUNK_WORDS == 0]
    spans = zip([0, *ends], [*ends, len(words)][:CHUNKS], strict=False)
    return sorted({keys.digest(" ".join(words[start:end]))[:4] for start, end in spans if start < end})


def profile_features(profile: LabelProfile) -> Features:
    features = {f"{name} markup": 1.0 for name in profile.markup}
    for name, spread in profile.measures.items():
        mean = spread.total / spread.count
        if name.endswith(RATIOS):
            if mean or not name.endswith("share"):
                features[f"{name} about {round(mean * 4) / 4}"] = BIN
            continue
        features[f"mean {name} under {_ceiling(mean)}"] = BIN
        if spread.count > 1:
            for kind, value in (("least", spread.least), ("most", spread.most), ("range", spread.most - spread.least)):
                features[f"{kind} of {name} under {_ceiling(value)}"] = BIN / 3
    return features


def _ceiling(count: float) -> int:
    return 1 << max(int(count), 0).bit_length()


@lru_cache(maxsize=4096)
def _day_and_hour(stamp: str) -> tuple[int, int] | None:
    try:
        return date.fromisoformat(stamp[:10]).toordinal(), int(stamp[11:13]) % 24
    except ValueError:
        return None


def note_traffic(traffic: SendTimes, sent: str | None) -> None:
    """Count a mail by its Date header: broker time would turn every backfill into one burst."""
    when = _day_and_hour(sent[:13]) if sent else None
    if when is None:
        return
    day, hour = when
    traffic.hours[hour] += 1
    traffic.weekdays[(day - 1) % 7] += 1
    if traffic.last_hour == day * 24 + hour:
        traffic.in_burst += 1
    else:
        traffic.last_hour = day * 24 + hour
        traffic.first_day, traffic.last_day = min(traffic.first_day or day, day), max(traffic.last_day, day)


def merge_traffic(source: SendTimes, target: SendTimes) -> None:
    target.hours = [ours + theirs for ours, theirs in zip(target.hours, source.hours, strict=True)]
    target.weekdays = [ours + theirs for ours, theirs in zip(target.weekdays, source.weekdays, strict=True)]
    target.first_day = min(target.first_day or source.first_day, source.first_day or target.first_day)
    target.last_day = max(target.last_day, source.last_day)
    target.in_burst += source.in_burst


def traffic_features(traffic: SendTimes) -> Features:
    mails, days = sum(traffic.hours), traffic.last_day - traffic.first_day + 1
    if mails < LEAST_TRAFFIC or days < 2:  # within one day, a campaign and a short recording look alike
        return {}
    features = {f"mail at {hour} h": 0.3 * count / mails for hour, count in enumerate(traffic.hours) if count}
    features |= {
        f"mail on weekday {day + 1}": 0.3 * count / mails for day, count in enumerate(traffic.weekdays) if count
    }
    features[f"weekly mails under {_ceiling(mails * 7 / max(days, 7))}"] = BIN
    features[f"burst share about {round(4 * traffic.in_burst / mails) / 4}"] = BIN
    if max(traffic.hours) >= RUSH * mails:
        features["rush hour"] = 0.5
    if days >= 14 and max(traffic.weekdays) >= RUSH * mails:
        features["rush day"] = 0.5
    return features


def address_features(shape: Shape, book: PhraseBook, keep: Keep | None = None) -> Features:
    """The words of the sender's address and name. Call it with `keep` only for a template past k."""
    mailbox, _, host = shape.sender_address[:200].rpartition("@")
    address = f"{mailbox} {host.removesuffix(shape.sender_domain)}"
    words = _address_words(address, None if keep is None or keep(shape.sender_address) else keep)
    words += _address_words(shape.sender_name[:100], None if keep is None or keep(shape.sender_name) else keep)
    features = bag_of_words("address:", words, 1, 3)
    features |= {f"address suggests {topic}": 0.5 for topic in book.topics(words)}
    if shape.sender_domain:
        features[f"domain:{shape.sender_domain.encode(errors='replace').decode()}"] = 0.7
    return features


def _address_words(text: str, keep: Keep | None) -> list[str]:
    return [*stems(re.sub(r"[\W\d_]+", " ", text), keep), GAP]
