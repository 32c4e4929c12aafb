"""Makes every setting a flag, a MAILSTENCIL_* variable and a TOML key, in that order of precedence."""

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


class Command(click.Command):
    """Use as `@click.command(cls=Command)`. It adds `--config`, and a variable for each option."""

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
        for param in self.params:
            if isinstance(param, click.Option):
                param.envvar = f"MAILSTENCIL_{_key(param).upper()}"


def _key(param: click.Parameter) -> str:
    return max(param.opts, key=len).lstrip("-").replace("-", "_")


def _keys(ctx: click.Context, command: click.Command | None) -> set[str]:
    """The keys that this command, or any below it, takes."""
    if isinstance(command, click.Group):
        return {key for name in command.list_commands(ctx) for key in _keys(ctx, command.get_command(ctx, name))}
    return {_key(param) for param in command.params} if command else set()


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
    options = [param for param in ctx.command.params if isinstance(param, click.Option)]
    ctx.default_map = {param.name: values[_key(param)] for param in options if param.name and _key(param) in values}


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
    return click.option(flag, field.name, help=description, **extra)
