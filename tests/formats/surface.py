"""Prints all that programs may rely on, one fact a line. Metrics need a worker, so `keep.py` records those.

Run it in the checkout of a release, with that release's Python, and never edit what it printed:

    PYTHONPATH=. .venv/bin/python PATH/TO/surface.py > PATH/TO/surface-VERSION.txt
"""

import inspect
import pkgutil
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import click
import msgspec

from mailstencil import schemas
from mailstencil.streams import api
from mailstencil.streams.cli.main import mailstencil
from tests.support import call, lines, make_mail

# What the docs of a release name, by package. A name stays here when a later page drops it.
DOCUMENTED = {
    "mailstencil.models": """
        facet learn_stage logic logic.Logic.read mail.reader.parse_html structure.batch template_stage
        template_stage.TemplateStage.process templates.registry.Registry.place""",
    "mailstencil.models.categories": """
        behaviour.behaviour_traits behaviour.note_action mail_features._add_form mail_features._add_phrases
        mail_features._count mail_features._header_signs mail_features.read_mail phrases starter.habits
        starter.variants symbols symbols.markup_types training._idf traits._chunks traits._repetition
        traits.address_traits traits.mail_measures traits.note_mail traits.note_traffic traits.profile_traits
        traits.traffic_traits words zones zones.read_zones""",
    "mailstencil.streams": "metrics.declared",
}
# What they run with `python -m`.
PROGRAMS = """
    mailstencil.streams.interface mailstencil.streams.starter compose.dashboards.__main__ tests.kafka.faults
    tests.reading.fuzz benchmarks.bounded benchmarks.embedded benchmarks.fields benchmarks.images benchmarks.labels
    benchmarks.reading benchmarks.rules benchmarks.scale benchmarks.tables benchmarks.worker"""


def commands(command, path):
    """A parameter with a variable is a setting, and so a key of the --config file too."""
    yield f"command {path}"
    arguments = [param for param in command.params if isinstance(param, click.Argument)]
    for number, argument in enumerate(arguments):
        yield f"argument {path} {number}" + " repeats" * (argument.nargs == -1)
    for option in (param for param in command.params if param not in arguments):
        for flag in (*option.opts, *option.secondary_opts):
            yield f"flag {path} {flag}" + " VALUE" * (not option.is_flag)
        flag = max(option.opts, key=len)
        if option.multiple:
            yield f"flag {path} {flag} repeats"
        if not option.required:
            yield f"flag {path} {flag} is optional"
        if option.envvar:
            yield f"setting {path} {option.envvar}"
        for choice in getattr(option.type, "choices", ()):
            yield f"choice {path} {flag} {choice}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def topics():
    for flags in ([], ["--prefix", "other"]):
        for line in lines("topics", *flags):
            if "topic" in line:
                yield f"topic {line['topic']} {line['configs']['cleanup.policy']}"


def csv_columns():
    with tempfile.TemporaryDirectory() as scratch:
        mail, sheet = Path(scratch, "mail.eml"), Path(scratch, "events.csv")
        mail.write_bytes(make_mail("<p>Hello</p>"))
        call("classify", mail, "-o", sheet)
        header = sheet.read_text(encoding="utf-8-sig").splitlines()[0]
    return [f"column {number} {name}" for number, name in enumerate(header.split(","))]


def json_fields(info, path):
    """The keys and the enumerated values of a record's JSON, at every depth."""
    for field in getattr(info, "fields", ()):
        yield f"field {path}.{field.encode_name}"
        yield from json_fields(field.type, f"{path}.{field.encode_name}")
    for value in getattr(info, "values", ()):
        yield f"value {path} {value}"
    inner = [getattr(info, name) for name in ("type", "item_type", "value_type") if hasattr(info, name)]
    for part in (*inner, *getattr(info, "types", ())):
        yield from json_fields(part, path)


def parameters(function, path):
    """The first line changes with a new required parameter, which would break every call."""
    found = [parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"]
    required = [p.name for p in found if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"call {path}({', '.join(required)})"
    for number, parameter in enumerate(found):
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"parameter {path} {number} {'*' * (parameter.kind is parameter.VAR_POSITIONAL)}{parameter.name}"
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield f"parameter {path} {parameter.name}="


def exports(module):
    for name in module.__all__:
        value = getattr(module, name)
        yield f"export {module.__name__}.{name}"
        if not inspect.isclass(value):
            continue
        if issubclass(value, msgspec.Struct):
            yield from json_fields(msgspec.inspect.type_info(value), name)
        if not issubclass(value, Exception):
            yield from parameters(value, name)
        for method, function in inspect.getmembers(value, inspect.isfunction):
            if not method.startswith("_") or method in ("__enter__", "__exit__"):
                yield from parameters(function, f"{name}.{method}")


def documented():
    for package, names in DOCUMENTED.items():
        for name in names.split():
            with suppress(ImportError, AttributeError):
                pkgutil.resolve_name(f"{package}.{name}")
                yield f"documented {package}.{name}"
    yield from parameters(pkgutil.resolve_name("mailstencil.models.mail.reader.parse_html"), "parse_html")
    yield from (f"program {name}" for name in PROGRAMS.split() if find_spec(name))


def surface():
    python = [*exports(api), *exports(schemas), *documented()]
    return {*commands(mailstencil, "mailstencil"), *topics(), *csv_columns(), *python}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
