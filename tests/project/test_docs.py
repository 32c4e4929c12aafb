"""The examples in the README and docs work, and their links lead somewhere."""

import json
import mailbox
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing

import click
import msgspec
import pytest

from mailstencil.schemas import Action, Event, Label, LabelRemoval
from mailstencil.schemas.tables import CleanTable
from mailstencil.streams.cli.main import SECTIONS, mailstencil
from tests.support import ROOT, call, make_mail, program, records, run

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def command_lines(page):
    """Each `mailstencil` command in the page's shell examples: its arguments, and the file that `>` names or ""."""
    text = "\n".join(blocks(page, "sh")).replace("\\\n", " ")
    pattern = r"(?:^|\| |exec (?:-T )?worker )mailstencil (.*?)(?: > (\S+)|(?= [|&<])|$)"
    return [(shlex.split(line, comments=True), target) for line, target in re.findall(pattern, text, re.MULTILINE)]


def commands(page):
    return [words for words, _ in command_lines(page)]


def run_example(words, target, folder, status=0):
    """Returns what the command printed."""
    printed = run(*words, cwd=folder, status=status).stdout
    if target:
        (folder / target).write_text(printed, encoding="utf-8")
    return printed


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_paths_and_modules_exist(page):
    text = page.read_text(encoding="utf-8")
    paths = re.findall(r"(?<![\w./-])(?:schemas|models|streams|tests|benchmarks|compose)/[\w./-]*\w", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for module in re.findall(r"python -m (?:mailstencil\.)?([\w.]*\w)", text):
        path = ROOT / module.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


def test_the_code_that_the_tables_of_features_name_exists():
    text, folder = (DOCS / "classification.md").read_text(encoding="utf-8"), ROOT / "models/categories"
    named = re.findall(r"`([a-z_/]+)\.(\w+)`", text)
    assert named
    for module, name in named:
        source = (folder / f"{module}.py").read_text(encoding="utf-8")
        assert name == "py" or f"def {name}(" in source, f"{module}.{name}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []


def test_the_help_fits_a_screen_and_names_every_command():
    short, full = (call(flag, terminal_width=78).stdout for flag in ("--help", "--help-all"))
    assert len(short.splitlines()) < 24
    for section in SECTIONS.values():
        for name, summary in section.items():
            assert name in re.findall(r"[\w-]+", short)
            assert f" {name} {summary} " in " ".join(full.split())


@each_page
def test_commands_and_flags_exist(page):
    for words in commands(page):
        command, context = mailstencil, click.Context(mailstencil)
        while isinstance(command, click.Group):
            command = command.get_command(context, words.pop(0))
            assert command is not None
        command.make_parser(click.Context(command)).parse_args(words)


@each_page
def test_python_examples(page, tmp_path):
    for source in blocks(page, "python"):
        done = subprocess.run([sys.executable, "-c", source], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr


@pytest.fixture
def inbox(tmp_path):
    """The mail that the examples name: `inbox.mbox`, and one of its orders as `order.eml` and `receipt.eml`."""
    run("generate", "--count", 200, "-o", tmp_path / "inbox.mbox")
    with closing(mailbox.mbox(tmp_path / "inbox.mbox")) as box:
        order = next(
            box.get_bytes(key) for key, mail in box.items() if re.search("order .* confirmed", mail["Subject"])
        )
    for name in ("order.eml", "receipt.eml"):
        (tmp_path / name).write_bytes(order)
    return tmp_path


def test_the_examples_on_a_mailbox(inbox):
    pages = [
        PAGES[0],
        *(DOCS / f"{name}.md" for name in ("files", "summaries", "templates", "learning", "training", "privacy")),
    ]
    examples = [words for page in pages for words in commands(page) if {"mystate", "explain", "summarize"} & {*words}]
    for words in [
        words for words in examples if words[0] not in ("train", "serve") and "--broker" not in words
    ]:  # each has tests of its own
        if "TEMPLATE" in words:
            words[words.index("TEMPLATE")] = records("templates", "--state", inbox / "mystate")[0]["template"]
        done = run(*words, cwd=inbox)
        assert done.stdout or (done.stderr and words[0] != "templates"), words  # a search must find something
    assert (inbox / "purchases.csv").read_text(encoding="utf-8-sig").count(",purchase,") > 10
    assert "{money}" in (inbox / "templates.html").read_text(encoding="utf-8")


def test_the_examples_of_rules(inbox):
    run("classify", "order.eml", "--k", 1, "--state", "mystate", cwd=inbox)
    for words, target in command_lines(DOCS / "rules.md"):
        # As the page says, a rule drafted from an order fails on the shop's other mail.
        printed = run_example(words, target, inbox, status=1 if "check" in words else 0)
    assert '"total":"rule"' in printed


def test_the_example_rule_reads_what_the_page_says(tmp_path):
    [rule], [body], [fields] = (blocks(DOCS / "rules.md", language) for language in ("toml", "html", "json"))
    (tmp_path / "rule.toml").write_text(rule, encoding="utf-8")
    (tmp_path / "mail.eml").write_bytes(make_mail(body, subject="Order #A1001"))
    [attempt] = records("rules", "check", "rule.toml", "mail.eml", cwd=tmp_path)
    assert attempt["fields"] == json.loads(fields)


def test_the_examples_of_tables(tmp_path):
    rows = [(["Home", "About us", "Contact"], True)]
    for number in range(12):
        rows.append(([f"Enamel kettle with a wooden handle, size {number}", f"${number}.50"], False))
        rows.append(([f"Page {number}", ""], True))
    page = "<table>" + "".join("<tr><td>" + "<td>".join(cells) for cells, _ in rows) + "</table>"
    (tmp_path / "crawl").mkdir()
    for name in ("page.html", "crawl/page.html"):
        (tmp_path / name).write_text(page, encoding="utf-8")
    labels = (json.dumps({"cells": cells, "junk": junk}) for cells, junk in rows)
    (tmp_path / "labelled.jsonl").write_text("\n".join(labels), encoding="utf-8")
    lines = [line for line in command_lines(DOCS / "tables.md") if "starter.json" not in line[0][-1]]
    first, *_ = [run_example(words, target, tmp_path) for words, target in lines]
    verdict, record = blocks(DOCS / "tables.md", "json")
    assert json.loads(first.splitlines()[0]) == json.loads(verdict)
    assert "kettle" in (tmp_path / "clean.csv").read_text(encoding="utf-8-sig")
    assert msgspec.to_builtins(msgspec.json.decode(record, type=CleanTable)) == json.loads(record)


def test_the_example_records_have_real_fields():
    [event], [feedback] = blocks(PAGES[0], "json"), blocks(DOCS / "learning.md", "json")
    shown = json.loads(event)
    left_out = dict.fromkeys(("id", "origin", "x_cluster", "stripped", "m_cluster"), "")
    whole = json.loads(msgspec.json.encode(msgspec.convert(shown | left_out, Event)))
    assert {name: whole[name] for name in shown} == shown
    for line, kind in zip(feedback.splitlines(), (Label, LabelRemoval, Action), strict=True):
        assert msgspec.to_builtins(msgspec.json.decode(line, type=kind)) == json.loads(line)


def test_the_example_for_prometheus(tmp_path):
    [config] = blocks(DOCS / "monitoring.md", "yaml")
    (tmp_path / "prometheus.yml").write_text(config, encoding="utf-8")
    shutil.copy(ROOT / "compose/prometheus/alerts.yml", tmp_path)
    subprocess.run([program("promtool"), "check", "config", tmp_path / "prometheus.yml"], check=True)


def test_the_readme_on_kafka(kafka, tmp_path):
    run("generate", "--count", 20, "-o", tmp_path / "inbox.mbox")
    worker, produce, consume = (words for words in commands(PAGES[0]) if "--broker" in words)
    kafka.worker(*worker[3:-1], tmp_path / worker[-1])
    run(*produce, *kafka.flags, cwd=tmp_path)
    assert len(records(*consume, *kafka.flags, "--count", 20)) == 20
