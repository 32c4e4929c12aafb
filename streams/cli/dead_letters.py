"""`mailstencil dead-letters`: list, save and replay refused records."""

import sys
from pathlib import Path

import click

from ...schemas.dead_letter import DeadLetter
from ...schemas.kafka import KafkaSettings
from ..terminal import printable
from .options import Command, settings_options
from .printing import print_json, say, say_rejected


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
    from ..jobs.dead_letters import process_dead_letters

    done = process_dead_letters(kafka, set(origins), _show, everything=everything, save=save, replay=replay)
    if replay:
        say(f"Replayed {done.replayed:,}")
    elif not done.origins and sys.stdout.isatty():
        click.echo("No dead letters.")
    for problem in done.problems:
        say_rejected(problem)
    sys.exit(1 if done.problems else 0)


def _show(about: DeadLetter) -> None:
    if sys.stdout.isatty():
        when, mark = about.time[:19].replace("T", " "), " (replayed)" * about.replayed
        click.echo(printable(f"{when}  {about.origin:<24} {about.size:>11,} B  {about.cause}{mark}"))
    else:
        print_json([about])
