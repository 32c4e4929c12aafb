"""`mailstencil topics`: what to ask a cluster's owner for."""

import shlex
import sys
from textwrap import indent
from typing import Any

import click

from ...schemas.kafka import KafkaSettings
from ...schemas.settings import Settings
from ..kafka.topics import DEFAULT_PARTITIONS, REPLICAS, TOPICS, replica_configs
from .options import Command, settings_options
from .printing import counted, print_json

Needs = list[dict[str, Any]]


@click.command(cls=Command)
@click.option(
    "--partitions", type=click.IntRange(1), default=DEFAULT_PARTITIONS, metavar="N", help="As for the worker."
)
@click.option("--replicas", type=click.IntRange(1), default=REPLICAS, metavar="N", help="Copies of each topic.")
@click.option(
    "--principal", help="Whom the rights are for. [default: User: and the SASL name or certificate's subject]"
)
@click.option("--script", is_flag=True, help="Print the calls of kafka-topics.sh and kafka-acls.sh that do it.")
@settings_options("kafka", KafkaSettings)
@settings_options("settings", Settings, "max_mail_mb")
def command(
    partitions: int, replicas: int, principal: str | None, script: bool, kafka: KafkaSettings, settings: Settings
) -> None:
    """Print the topics, their settings and the rights that mailstencil needs. It connects to nothing.

    Piped, it prints one JSON object a line. Once they exist, run workers with --no-create-topics.
    """
    from ..principal import principal_of

    topics: Needs = [
        {
            "topic": topic.name(kafka),
            "holds": topic.holds,
            "partitions": 1 if topic.single else partitions,
            "replicas": replicas,
            "configs": topic.configs(settings.max_mail_mb),
        }
        for topic in TOPICS
        if topic.name(kafka) != kafka.input_topic
    ]
    acls = _acls(kafka, principal or principal_of(kafka))
    if script:
        click.echo(_script(topics, acls, kafka))
    elif sys.stdout.isatty():
        _show(topics, acls)
    else:
        print_json(topics + acls)


def _acls(kafka: KafkaSettings, principal: str) -> Needs:
    ours = f"{kafka.prefix}."
    rights = [
        ("topic", "prefixed", ours, ["Read", "Write", "Describe", "DescribeConfigs"]),
        ("group", "prefixed", ours, ["Read", "Describe"]),
        ("transactional-id", "prefixed", ours, ["Write", "Describe"]),
    ]
    for name in (topic.name(kafka) for topic in TOPICS):
        if not name.startswith(ours):
            writes = [] if name == kafka.input_topic else ["Write"]
            rights.append(("topic", "literal", name, ["Read", *writes, "Describe", "DescribeConfigs"]))
    return [
        {"acl": kind, "pattern": pattern, "name": name, "principal": principal, "operations": operations}
        for kind, pattern, name, operations in rights
    ]


def _configs(topic: dict[str, Any]) -> list[tuple[str, str]]:
    return list((topic["configs"] | replica_configs(topic["replicas"])).items())


def _script(topics: Needs, acls: Needs, kafka: KafkaSettings) -> str:
    calls = []
    for topic in topics:
        call = ["kafka-topics.sh", "--create", "--if-not-exists", "--topic", topic["topic"]]
        call += ["--partitions", str(topic["partitions"]), "--replication-factor", str(topic["replicas"])]
        calls.append(call + [word for pair in _configs(topic) for word in ("--config", "=".join(pair))])
    for acl in acls:
        call = ["kafka-acls.sh", "--add", "--allow-principal", acl["principal"], f"--{acl['acl']}", acl["name"]]
        call += ["--resource-pattern-type", acl["pattern"]]
        calls.append(call + [word for operation in acl["operations"] for word in ("--operation", operation)])
    lines = [f'{shlex.join([*call, "--bootstrap-server", kafka.broker])} "$@"' for call in calls]
    return "\n".join(["#!/bin/sh", "# Arguments, such as --command-config FILE, go to every call.", "set -e", *lines])


def _show(topics: Needs, acls: Needs) -> None:
    by_settings: dict[str, Needs] = {}
    for topic in topics:
        by_settings.setdefault("\n".join(map("=".join, _configs(topic))), []).append(topic)
    width = max(len(topic["topic"]) for topic in topics)
    for settings, alike in by_settings.items():
        for topic in alike:
            count = counted(topic["partitions"], "partition")
            click.echo(f"{click.style(topic['topic'].ljust(width), bold=True)}  {count:<14} {topic['holds']}")
        click.echo(indent(settings, "    ") + "\n")
    click.echo(f"Each has {counted(topics[0]['replicas'], 'replica')}.\n")
    click.secho(f"Rights of {acls[0]['principal']}", bold=True)
    for acl in acls:
        name = acl["name"] + "*" * (acl["pattern"] == "prefixed")
        click.echo(f"    {acl['acl']:<17} {name:<{width}} {', '.join(acl['operations'])}")
    click.echo("\n--script prints the commands that make these.")
