"""Makes every setting a flag, a MAILSTENCIL_* variable and a TOML key, in that order of precedence."""

import os
import tomllib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import inspect

from ...models.errors import CannotRun

Callback = Callable[..., Any]

# The settings that are no field of a Struct, by command. Any other option says what one call does, and is only a flag:
# `output`, set for `classify`, must not make `report` overwrite that file, nor `recipient` make `forget` forget one.
_EVERYWHERE = ("config", "state")
_SETTINGS = {
    "classify": ("output", "columns", "category", "kind", "rules", "recipient", "keep_spam", "jobs", "imap_ca"),
    "worker": ("row_model", "app"),
    "produce": ("recipient", "imap_ca"),
    "broker": ("port", "data"),
    "topics": ("partitions", "replicas"),
    "tables": ("row_model", "junk_over"),
}


class _Field(click.Option):
    """An option made by `settings_options`."""


class Command(click.Command):
    """Use as `@click.command(cls=Command)`. It adds `--config`, and a variable for each setting."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(
                ["--config"],
                type=click.Path(exists=True, dir_okay=False, path_type=Path),
                is_eager=True,
                expose_value=False,
                callback=_load_config,
                help="A TOML file of settings, with the flags' names as keys.",
            )
        )
        named = (*_EVERYWHERE, *_SETTINGS.get(self.callback.__module__.rpartition(".")[2], ()))
        for param in self.params:
            if isinstance(param, _Field) or (isinstance(param, click.Option) and _key(param) in named):
                param.envvar = f"MAILSTENCIL_{_key(param).upper()}"


def _key(param: click.Parameter) -> str:
    return max(param.opts, key=len).lstrip("-").replace("-", "_")


def _keys(ctx: click.Context, command: click.Command | None) -> set[str]:
    """The keys that this command, or any below it, takes."""
    if isinstance(command, click.Group):
        return {key for name in command.list_commands(ctx) for key in _keys(ctx, command.get_command(ctx, name))}
    return {_key(param) for param in command.params if param.envvar} if command else set()


def _load_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CannotRun(f"{path} is not valid TOML: {error}") from None
    values = {key.replace("-", "_"): value for key, value in table.items()}
    # One file serves all commands, so a key is wrong only if none of them takes it.
    others = values.keys() - _keys(ctx, ctx.command)
    if others and (unknown := others - _keys(ctx, ctx.find_root().command)):
        raise CannotRun(f"{path}: no such setting: {', '.join(sorted(unknown))}")
    given = [param for param in ctx.command.params if param.envvar and _key(param) in values]
    ctx.default_map = {param.name: _as_typed(path, param, values[_key(param)]) for param in given if param.name}


def _as_typed(path: Path, param: click.Parameter, value: object) -> str | list[str]:
    """A TOML value as a shell would pass it, so that it is checked as a flag is: `k = 2.5` must not become 2."""
    items = value if isinstance(value, list) and param.multiple else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise CannotRun(f"{path}: {_key(param)} takes {'plain values' if param.multiple else 'one plain value'}")
    words = [str(item) for item in items]
    if isinstance(param.type, click.Path):
        words = [os.path.expanduser(word) for word in words]  # noqa: PTH111 - Path's raises for an unknown user
    return words if param.multiple else words[0]


def settings_options(name: str, struct: type[msgspec.Struct], *only: str) -> Callable[[Callback], Callback]:
    """Give a command a flag for each field of `struct`, or those in `only`, and pass it the struct as `name`."""
    info = inspect.type_info(struct)
    assert isinstance(info, inspect.StructType)
    fields = [field for field in info.fields if not only or field.name in only]

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def gather(*args: Any, **values: Any) -> Any:
            given = {field.name: values.pop(field.name) for field in fields}
            return callback(*args, **values, **{name: struct(**given)})

        for field in reversed(fields):
            _option(field)(gather)
        return gather

    return decorate


def _option(field: inspect.Field) -> Callable[[Callback], Callback]:
    kind, description = field.type, None
    if isinstance(kind, inspect.Metadata):
        description, kind = (kind.extra_json_schema or {}).get("description"), kind.type
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]  # the other one is None
    flag = "--" + field.name.replace("_", "-")
    extra: dict[str, Any] = {"required": True} if field.required else {"default": field.default}
    if isinstance(kind, inspect.BoolType):
        flag, extra["is_flag"] = f"{flag}/--no-{flag[2:]}" if field.default else flag, True
    elif isinstance(kind, inspect.IntType):
        extra |= {"type": click.IntRange(kind.ge, kind.le) if kind.ge is not None else int, "metavar": "N"}
    elif isinstance(kind, inspect.FloatType):
        extra |= {"type": click.FloatRange(kind.ge, kind.le) if kind.ge is not None else float, "metavar": "X"}
    elif isinstance(kind, inspect.LiteralType):
        extra["type"] = click.Choice([str(value) for value in kind.values], case_sensitive=False)
    elif isinstance(kind, inspect.VarTupleType):
        extra["multiple"] = True
    return click.option(flag, field.name, cls=_Field, help=description, **extra)
