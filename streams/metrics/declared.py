"""Every metric, declared once. The reference in docs/monitoring.md is generated from this file.

For privacy, a label's value is only ever a fixed word, a number, the name of a user's category, a published template's
id, or a sender domain that at least k people had mail from.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from ...models.categories.examples import MOST_CATEGORIES
from ...models.templates.counters import LARGEST
from ...schemas.event import CATEGORIES, Basis
from ...schemas.feedback import ActionName
from ...schemas.fields import Fields, FieldSource, Kind
from ...schemas.images import Ending
from ...schemas.learning import LabelSource
from ...schemas.templates import Domain, PartitionCounts


@dataclass(frozen=True)
class Label:
    """A label's name, and the cap on the values that it may take."""

    name: str
    values: tuple[str, ...] = ()  # those known beforehand
    more: int = 0  # how many others it may take
    described: str = ""  # what those others are, for the docs


@dataclass(frozen=True, eq=False)
class Metric:
    """The declaration of a metric, from which the worker's series, the dashboards' queries and the docs are made."""

    kind: Literal["counter", "gauge", "histogram"]
    name: str
    help: str
    labels: tuple[Label, ...] = ()
    buckets: tuple[float, ...] = ()


MOST_PARTITIONS = 4096  # of one worker; each has a RocksDB of its own, so none comes near
GRAINS = ("x_cluster", "stripped", "m_cluster", "template")
# The lower bound, in mails, of each size class of templates. The state counts by powers of two; these are a subset.
SIZE_CLASSES = (1, 2, 4, 16, 64, 256, 1024, 4096, 16384, 65536)
RANKS = ("0.5", "0.9", "0.99")
RATED = ("read", "spam")  # the actions that are counted for each watched domain

PARTITION = Label("partition", more=MOST_PARTITIONS, described="its number")
# A partition watches four lists of domains: by x-clusters, by failing templates, by recent mail and by recent variety.
DOMAIN = Label("domain", more=4 * LARGEST * MOST_PARTITIONS, described="a domain that k people had one template from")
GRAIN = Label("grain", GRAINS)
CATEGORY = Label("category", CATEGORIES, MOST_CATEGORIES, "your own")
STEP = Label("step", more=32, described="`read`, `templates` and the worker's other steps")
VERSION = Label("version", more=1)


def grains(counts: PartitionCounts | Domain) -> Iterable[tuple[str, int]]:
    return zip(GRAINS, (counts.x_clusters, counts.stripped, counts.m_clusters, counts.templates), strict=True)


def _counter(name: str, text: str, *labels: Label) -> Metric:
    return Metric("counter", f"mailstencil_{name}_total", text, labels)


def _gauge(name: str, text: str, *labels: Label) -> Metric:
    return Metric("gauge", f"mailstencil_{name}", text, labels)


def _histogram(name: str, text: str, *buckets: float) -> Metric:
    return Metric("histogram", f"mailstencil_{name}", text, buckets=buckets)


STATE = (
    CLUSTERS := _gauge("clusters", "Clusters in state, at each grain.", PARTITION, GRAIN),
    TEMPLATES := _gauge(
        "templates",
        "Templates: in the catalogue, past k but withheld as personal, or below k.",
        PARTITION,
        Label("state", ("published", "withheld", "below_k")),
    ),
    SIZES := _gauge(
        "templates_by_size",
        "Templates with at least min_mails mails, and fewer than the next class.",
        PARTITION,
        Label("min_mails", tuple(map(str, SIZE_CLASSES))),
    ),
    DOMAINS := _gauge("sender_domains", "Sender domains in state.", PARTITION),
    ABSORBED := _gauge("absorbed_mails", "Mails that the state has ever learned from, each once.", PARTITION),
)

SENDERS = (
    DOMAIN_CLUSTERS := _gauge(
        "domain_clusters", "A watched domain's clusters at each grain.", PARTITION, DOMAIN, GRAIN
    ),
    DOMAIN_MAILS := _counter("domain_mails", "Mails of a domain, since it came to be watched.", PARTITION, DOMAIN),
    DOMAIN_ACTIONS := _counter(
        "domain_actions", "Actions on a watched domain's mail.", PARTITION, DOMAIN, Label("action", RATED)
    ),
    FAILING := _gauge(
        "failing_templates", "Published templates that have mail, and whose extraction or rule is failing.", PARTITION
    ),
    FAILING_TEMPLATE := _gauge(
        "failing_template_success_ratio",
        f"The share of its latest mails that were read, for a partition's {LARGEST} largest failing templates.",
        PARTITION,
        DOMAIN,
        Label("template", more=LARGEST * MOST_PARTITIONS, described="its id"),
    ),
    SIZE_QUANTILES := _gauge(
        "template_size_mails",
        "Quantiles of the number of mails in the templates that had mail in the last hour.",
        PARTITION,
        Label("rank", RANKS),
    ),
)

TEMPLATE_FLOW = (
    CHANGES := _counter(
        "template_changes",
        "What has happened to templates. A split also counts as made.",
        Label("change", ("made", "expired", "evicted", "forgotten", "merged", "split")),
    ),
    PLACEMENTS := _counter(
        "placements",
        "Mails on a known template, on a new one, or not learned from (replayed, forged, forwarded inline or frozen).",
        Label("template", ("known", "new", "unlearned")),
    ),
    PUBLISHED := _counter("published_mails", "Mails whose template is in the catalogue."),
)

CLASSIFICATION = (
    MAILS := _counter("mails", "Mails labelled.", CATEGORY),
    OFFERS := _counter("offers", "Mails with an offer.", CATEGORY),
    KINDS := _counter("kinds", "Mails of each kind of transaction.", Label("kind", get_args(Kind))),
    BASES := _counter("label_bases", "Mails by what their label rests on.", Label("basis", get_args(Basis))),
    CONFIDENCE := _histogram(
        "confidence_ratio", "The confidence of each mail's label.", 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1
    ),
    ACTIONS := _counter("actions", "What recipients did with their mail.", Label("action", get_args(ActionName))),
    MODEL := _gauge("model_info", "Always 1. Names the model that this worker labels with.", VERSION),
    CHECKS := _counter(
        "model_checks",
        "Labelled templates by whether the model had them right before it learned from them.",
        Label("source", get_args(LabelSource)),
        Label("result", ("right", "wrong")),
    ),
)

EXTRACTION = (
    EXTRACTED := _counter("extracted_mails", "Mails that gave a field other than merchant or direction.", CATEGORY),
    FIELDS := _counter(
        "fields", "Fields found.", Label("field", Fields.__struct_fields__), Label("source", get_args(FieldSource))
    ),
    PICTURES := _counter("pictures", "How the fetching and OCR of pictures ended.", Label("outcome", get_args(Ending))),
    PICTURES_PENDING := _gauge("pictures_pending", "Pictures waiting to be fetched or read."),
    TABLES := _counter("tables", "Tables cleaned."),
    TABLE_ROWS := _counter("table_rows", "Rows of tables judged.", Label("verdict", ("kept", "junk"))),
)

OPERATIONS = (
    BUILD := _gauge("build_info", "Always 1. Names the release.", VERSION),
    READY := _gauge("ready", "1 while /readyz says so, else 0."),
    TOP_RECIPIENT := _gauge(
        "top_recipient_ratio",
        "The share of this worker's last 1,000 mails that went to one recipient, or had none. 0 at k = 1.",
    ),
    PARTITIONS := _gauge("partitions", "Partitions that this worker is taking records from.", STEP),
    STATE_PARTITIONS := _gauge("state_partitions", "Partitions that the state is spread over, among all workers."),
    PAUSES := _counter("pauses", "Times that a step stopped for a rebalance, or was fenced.", STEP),
    RECORDS := _counter("records", "Records taken. One of the templates step is a bundle of mails.", STEP),
    LAG := _gauge("lag_records", "Records waiting in this worker's partitions.", STEP),
    SKIPPED := _counter("skipped_records", "Records that Kafka deleted before they were read.", STEP),
    LATENCY := _histogram(
        "latency_seconds",
        "From a mail's arrival at the broker to the commit of its event.",
        *(0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600, 4 * 3600, 24 * 3600),
    ),
    DEAD_LETTERS := _counter(
        "dead_letters",
        "Records refused: for being bad input, or for making our code fail.",
        STEP,
        Label("cause", ("input", "bug")),
    ),
    BODIES := _counter(
        "html_bodies",
        "HTML bodies read: with a cached skeleton, with a new one, or by lxml alone, which is slowest.",
        Label("path", ("hit", "miss", "fallback")),
    ),
)

# Read afresh for each scrape. The other counters and gauges are kept by each process from its start.
SCRAPED = (*STATE, *SENDERS, MODEL, READY, BODIES)
SECTIONS = {
    "State": STATE,
    "Senders": SENDERS,
    "Templates over time": TEMPLATE_FLOW,
    "Classification": CLASSIFICATION,
    "Extraction": EXTRACTION,
    "Operations": OPERATIONS,
}
