"""Lists the dead letters (records that workers refused), and saves or replays those that are asked for."""

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from pathlib import Path

from ...schemas.dead_letter import DeadLetter
from ...schemas.kafka import KafkaSettings
from ...schemas.mail import Rejected
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.dead_letters import RefusedRecord, read_letters
from ..kafka.provision import check_configs
from ..kafka.records import Send
from ..kafka.topics import DEAD_LETTERS, RAW, TOPICS
from ..kafka.writer import Writer


@dataclass
class Report:
    origins: set[str] = field(default_factory=set)  # that have a letter, of those asked for
    replayed: int = 0
    problems: list[Rejected] = field(default_factory=list)


def process_dead_letters(
    kafka: KafkaSettings,
    origins: Set[str],
    show: Callable[[DeadLetter], None],
    *,
    everything: bool,
    save: Path | None,
    replay: bool,
) -> Report:
    """Take the letters from `origins`, or all. Without `everything`, one that was replayed is only shown by name."""
    done = Report()

    async def job(cluster: Cluster) -> None:
        cluster.require(DEAD_LETTERS)
        if replay:
            await check_configs(cluster, [topic for topic in TOPICS if cluster.name(topic) in cluster.partitions], 1)
        async with Writer(cluster) as writer:
            async for letter in read_letters(cluster):
                origin = letter.about.origin
                if origins and origin not in origins:
                    continue
                done.origins.add(origin)
                if letter.about.replayed and not everything and (replay or not origins):
                    continue
                if save:
                    _save(cluster, letter, save)
                if replay and (problem := await _replay(cluster, writer, letter)):
                    done.problems.append(Rejected(origin=origin, cause=f"not replayed: {problem}"))
                elif replay:
                    done.replayed += 1
                show(letter.about)

    client.run(kafka, job)
    done.problems += [
        Rejected(origin=one, cause="there is no such dead letter") for one in sorted(origins - done.origins)
    ]
    return done


def _save(cluster: Cluster, letter: RefusedRecord, folder: Path) -> None:
    origin = letter.about.origin
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    suffix = ".eml" if origin.startswith(f"{cluster.name(RAW)}/") else ".bin"
    (folder / (origin.replace("/", "-") + suffix)).write_bytes(letter.value)


async def _replay(cluster: Cluster, writer: Writer, letter: RefusedRecord) -> str | None:
    """Send a record back to its topic. Returns the reason if that cannot be done."""
    name = letter.about.origin.partition("/")[0]
    topic = next((topic for topic in TOPICS if cluster.name(topic) == name), None)
    if topic is None:
        return "its topic is not one of ours; if it is the workers' --input-topic, pass that"
    if not letter.value:
        return "it has no bytes"
    # An inner topic's partition says whose state the record is for.
    partition = None if topic.public else int(letter.about.origin.split("/")[1])
    send = Send(topic, letter.value, letter.key, letter.headers, partition)
    if send.size > cluster.room(topic):
        return f"a record of {name} holds only {cluster.room(topic):,} bytes (max.message.bytes)"
    await writer.write([send])
    await writer.write([letter.receipt()])
    letter.about.replayed = True
    return None
