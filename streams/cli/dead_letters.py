"""`mailstencil dead-letters`: list, save and replay refused records."""

import sys
from collections.abc import Set
from pathlib import Path

import click
from msgspec import json

from ...schemas.dead_letter import DeadLetter
from ...schemas.kafka import KafkaSettings
from ..kafka import client
from ..kafka.cluster import Cluster
from ..kafka.dead_letters import Letter, read_letters
from ..kafka.provision import check_configs
from ..kafka.records import Send
from ..kafka.topics import DEAD_LETTERS, RAW, TOPICS
from ..kafka.writer import Writer
from .options import Command, settings_options


@click.command(cls=Command)
@click.argument("origins", metavar="[ORIGIN]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Include those that were replayed.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Write each one's bytes to this folder.")
@click.option("--replay", is_flag=True, help="Send each back to its topic, with its key and headers.")
@settings_options("kafka", KafkaSettings)
def command(origins: tuple[str, ...], everything: bool, save: Path | None, replay: bool, kafka: KafkaSettings) -> None:
    """List the records that workers refused, or only those from each ORIGIN (topic/partition/offset).

    Piped, it prints one JSON object a line. Each is replayed once, unless --all is given. One that is refused
    again makes a new dead letter.
    """

    async def job(cluster: Cluster) -> list[str]:
        cluster.require(DEAD_LETTERS)
        return await _go_through(cluster, set(origins), everything, save, replay)

    problems = client.run(kafka, job)
    for problem in problems:
        click.echo(problem, err=True)
    sys.exit(1 if problems else 0)


async def _go_through(
    cluster: Cluster, origins: Set[str], everything: bool, save: Path | None, replay: bool
) -> list[str]:
    seen, problems, replayed = set(), [], 0
    if replay:
        await check_configs(cluster, [topic for topic in TOPICS if cluster.name(topic) in cluster.partitions], 1)
    async with Writer(cluster) as writer:
        async for letter in read_letters(cluster):
            origin = letter.about.origin
            if origins and origin not in origins:
                continue
            seen.add(origin)
            if letter.about.replayed and not everything and (replay or not origins):
                continue
            if save:
                save.mkdir(parents=True, exist_ok=True, mode=0o700)
                suffix = ".eml" if origin.startswith(f"{cluster.name(RAW)}/") else ".bin"
                (save / (origin.replace("/", "-") + suffix)).write_bytes(letter.value)
            if replay and (problem := await _replay(cluster, writer, letter)):
                problems.append(f"{origin}: not replayed: {problem}")
            elif replay:
                replayed += 1
            _show(letter.about)
    if replay:
        click.echo(f"Replayed {replayed:,}", err=True)
    elif not seen and sys.stdout.isatty():
        click.echo("No dead letters.")
    return problems + [f"{origin}: there is no such dead letter" for origin in sorted(origins - seen)]


async def _replay(cluster: Cluster, writer: Writer, letter: Letter) -> str | None:
    """What stands in the way, if anything."""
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


def _show(about: DeadLetter) -> None:
    if sys.stdout.isatty():
        when, mark = about.time[:19].replace("T", " "), " (replayed)" * about.replayed
        click.echo(f"{when}  {about.origin:<24} {about.size:>11,} B  {about.cause}{mark}")
    else:
        click.echo(json.encode(about))
