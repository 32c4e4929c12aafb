"""The `mailstencil` command. A subcommand is `command` in the module of its name, with `_` for `-`."""

import atexit
import gc
import os
import signal
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from ...models.errors import BadInput, CannotRun

# Summaries stand here so that `--help` imports no command. To fit 24 lines, it gives only those of the first section.
SECTIONS = {
    "Start here": {
        "generate": "Write invented mail to try things on.",
        "classify": "Label mail from files, folders or IMAP, with no broker.",
        "summarize": "Join mail into purchases, parcels, bills, trips or coupons.",
        "serve": "Browse, review and teach in a web app.",
    },
    "Kafka": {
        "broker": "Start a single-node Apache Kafka on this machine.",
        "worker": "Read mail.raw and write labelled events to mail.classified.",
        "produce": "Send mail from files or IMAP to mail.raw.",
        "lmtp": "Take mail from a mail server, and send it to mail.raw.",
        "consume": "Print labelled events.",
        "topics": "Print the topics and ACLs to ask a cluster's owner for.",
        "dead-letters": "List or replay the mail that was refused.",
    },
    "State": {
        "templates": "List, search and show the catalogue of templates.",
        "report": "Write the catalogue as one HTML page to browse.",
        "recluster": "Count clusters for each edit distance D, to help choose one.",
        "forget": "Remove a sender's state, or a recipient's hashes.",
        "backup": "Write all state of a folder or a cluster to one file.",
        "restore": "Make a new folder or cluster from a backup.",
    },
    "Accuracy": {
        "label": "Pin a template's category; list and remove labels.",
        "review": "Label the templates whose label would help most.",
        "teach": "Teach a field from one mail; list and remove lessons.",
        "rules": "Draft, check, add, list and remove extraction rules.",
        "explain": "Say why a mail got its label and its fields.",
        "models": "List the versions of the models, promote one, or roll back.",
        "train": "Train on your own labelled mail and categories.",
        "evaluate": "Measure precision, recall and AUC on labelled mail.",
    },
    "Tables": {
        "tables": "Judge each row of HTML, CSV or JSON tables as junk or useful.",
        "train-tables": "Train a row filter from your own rules or labels.",
    },
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in SECTIONS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__package__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """End as other programs do on Ctrl-C or a closed pipe. click would give 1, which says "input rejected"."""
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            click.echo("\nmailstencil: interrupted", err=True)
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail too
            sys.exit(128 + signal.SIGPIPE)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        (title, first), *others = SECTIONS.items()
        with formatter.section(title):
            formatter.write_dl(list(first.items()))
        with formatter.section("More commands, each with its own --help"):
            formatter.write_dl([(topic, ", ".join(section)) for topic, section in others])


def show_all_commands(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted or ctx.resilient_parsing:
        return
    formatter = ctx.make_formatter()
    for title, section in SECTIONS.items():
        with formatter.section(title):
            formatter.write_dl(list(section.items()))
    formatter.write_paragraph()
    formatter.write_text(
        "Each setting is also a MAILSTENCIL_* variable, and a key in the TOML file that --config names. "
        "Exit status: 0 all read, 1 some input rejected, 2 could not run."
    )
    click.echo(formatter.getvalue(), nl=False)
    ctx.exit()


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(package_name="mailstencil", message="mailstencil %(version)s")
@click.option(
    "--help-all",
    is_flag=True,
    expose_value=False,
    callback=show_all_commands,
    help="Say what every command does, and exit.",
)
def mailstencil() -> None:
    """Find the templates behind machine-made mail, label it and extract its data.

    To start with your own mail: mailstencil classify inbox.mbox --k 1
    """


def main() -> None:
    # No array here is large enough to gain from threads, and idle ones burn CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch is many small objects and hardly any cycles. At the default of 700, collecting takes 5% of the CPU.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # taking the word lists apart would add a quarter to a short run
    try:
        mailstencil(prog_name="mailstencil")
    except (BadInput, CannotRun) as error:
        click.echo(f"mailstencil: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        click.echo(f"mailstencil: {error.filename or 'I/O'}: {error.strerror or error}", err=True)
        sys.exit(2)
    except Exception:  # our own bug; Python's status for it would be 1
        traceback.print_exc()
        sys.exit(2)
