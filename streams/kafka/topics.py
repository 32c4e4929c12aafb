"""Every topic, declared once. The worker creates and checks these, and `mailstencil topics` prints them."""

from dataclasses import dataclass

from ...schemas.kafka import KafkaSettings

DEFAULT_PARTITIONS = 8
REPLICAS = 3
# Room for the shape of a very long mail, or a model. Hosted clusters commonly allow this much.
RECORD_BYTES = 8 << 20
# A compacted topic keeps its deletions this long, so a worker's copy that is older must be read anew.
TOMBSTONE_DAYS = 7
DAY_MS = 86_400_000


@dataclass(frozen=True)
class Topic:
    """A topic of ours. Its name is the prefix and its suffix."""

    suffix: str
    holds: str
    days: int | None = None  # how long records are kept; None makes it compacted
    single: bool = False  # one partition, not --partitions
    public: bool = False  # other programs write or read it, so any number of partitions will do

    def name(self, kafka: KafkaSettings) -> str:
        if self.suffix.startswith("tables."):  # they hold no mail, so their names do not say `mail` unless asked to
            usual = "tables" if kafka.prefix == KafkaSettings().prefix else f"{kafka.prefix}.tables"
            return (kafka.tables_prefix or usual) + self.suffix.removeprefix("tables")
        return (self is RAW and kafka.input_topic) or f"{kafka.prefix}.{self.suffix}"

    def configs(self, max_mail_mb: int) -> dict[str, str]:
        size = (max_mail_mb + 1) << 20 if self is RAW else RECORD_BYTES
        # The broker stamps each record, as state expires by these times and a producer could forge its own.
        configs = {"max.message.bytes": str(size), "message.timestamp.type": "LogAppendTime"}
        # Kafka never cleans the segment that it is writing, which by default it keeps open for a week.
        configs["segment.ms"] = str(DAY_MS // 4)
        if self.days is not None:
            return configs | {"cleanup.policy": "delete", "retention.ms": str(self.days * DAY_MS)}
        return configs | {
            "cleanup.policy": "compact",
            "delete.retention.ms": str(TOMBSTONE_DAYS * DAY_MS),
            "max.compaction.lag.ms": str(DAY_MS),  # so that what was forgotten really goes
        }


def replica_configs(replicas: int) -> dict[str, str]:
    """A write needs all replicas but one, so that one broker may fail without loss or a halt."""
    return {"min.insync.replicas": str(max(1, replicas - 1))}


RAW = Topic("raw", "mail as delivered", days=3, public=True)
LABELS = Topic("labels", "people's labels for templates", days=7, single=True, public=True)
ACTIONS = Topic("actions", "what recipients did with mail", days=3, single=True, public=True)
RULES = Topic("rules", "users' extraction rules, by name", single=True, public=True)
SHAPES = Topic("shapes", "mail once read, by sender domain", days=3)
CLASSIFIED = Topic("classified", "one event for each mail", days=3, public=True)
DEAD_LETTERS = Topic("dead-letters", "refused records, with their cause", days=7, single=True)
REPLAYED = Topic("replayed", "which dead letters were replayed", days=7, single=True)
TEMPLATES = Topic("templates", "the catalogue", single=True, public=True)
TEMPLATES_CHANGELOG = Topic("templates-changelog", "clusters, counts, labels and rules")
SETTINGS = Topic("settings", "what all workers must agree on", single=True)
EXAMPLES = Topic("examples", "features past k, to learn from", days=7, single=True)
MODELS = Topic("models", "the weights in use, and the list of versions", single=True)
LEARN_CHANGELOG = Topic("learn-changelog", "remembered examples and earlier versions", single=True)
IMAGES = Topic("images", "pictures that k people received, to fetch and read", days=3, single=True)
IMAGES_CHANGELOG = Topic("images-changelog", "the queue of pictures, robots.txt files and the text read", single=True)
TABLES_RAW = Topic("tables.raw", "documents with tables to clean", days=3, public=True)
TABLES_CLEAN = Topic("tables.clean", "those tables without their junk rows", days=3, public=True)

TOPICS = [value for value in list(globals().values()) if isinstance(value, Topic)]
