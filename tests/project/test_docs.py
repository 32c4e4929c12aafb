"""The examples in the README and docs work, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys

import click
import pytest

from mailstencil.streams.cli.main import mailstencil
from tests.support import ROOT, records, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each `mailstencil` command in the page's shell examples."""
    text = "\n".join(blocks(page, "sh")).replace("\\\n", " ")
    lines = re.findall(r"(?:^|\| |exec (?:-T )?worker )mailstencil (.*?)(?= [|&<>]|$)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []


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


def test_the_examples_on_a_mailbox(tmp_path):
    run("generate", "--count", 200, "-o", tmp_path / "inbox.mbox")
    pages = [ROOT / name for name in ("README.md", "docs/files.md", "docs/learning.md")]
    for words in [words for page in pages for words in commands(page) if "mystate" in words]:
        if "TEMPLATE" in words:
            words[words.index("TEMPLATE")] = records("templates", "--state", tmp_path / "mystate")[0]["template"]
        done = run(*words, cwd=tmp_path)
        assert done.stdout or done.stderr, words
    assert (tmp_path / "purchases.csv").read_text(encoding="utf-8-sig").count(",order,") > 10
    assert "{money}" in (tmp_path / "templates.html").read_text(encoding="utf-8")


def test_the_readme_on_kafka(kafka, tmp_path):
    run("generate", "--count", 20, "-o", tmp_path / "inbox.mbox")
    worker, produce, consume = (words for words in commands(PAGES[0]) if "--broker" in words)
    kafka.worker(*worker[3:-1], tmp_path / worker[-1])
    run(*produce, *kafka.flags, cwd=tmp_path)
    assert len(records(*consume, *kafka.flags, "--count", 20)) == 20
