"""Render the `hsi-lab` command's own help as Markdown."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer

from hsi_lab.cli.app import app
from scripts.markdown_tables import anchor, table

INTRODUCTION = """\
# Commands

Every command and option of `hsi-lab`, as `--help` gives them. `python -m hsi_lab` is the same program.

Results go to standard output, and progress and messages to standard error. The exit status is 0 when
done, 1 when some input failed, and 2 for wrong usage."""


def render() -> str:
    """Return the page."""
    root = typer.main.get_command(app)
    contexts = list(_commands(typer.Context(root, info_name="hsi-lab")))
    overview = [
        (f"[`{_name(context)}`](#{anchor(_name(context))})", _help(context).split("\n\n")[0])
        for context in contexts
    ]
    sections = [part for context in contexts for part in _section(context)]
    return "\n\n".join([INTRODUCTION, table(("Command", "Does"), overview), *sections]) + "\n"


def _commands(context: Any) -> Iterator[Any]:
    """Yield the context of each command that can be run, through groups such as `calibrate`."""
    group = context.command
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        child = typer.Context(command, info_name=name, parent=context)
        if command.hidden:
            continue
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield child
        if hasattr(command, "commands"):
            yield from _commands(child)


def _name(context: Any) -> str:
    return str(context.command_path).removeprefix("hsi-lab ")


def _help(context: Any) -> str:
    return _options_as_code(inspect.cleandoc(context.command.help).replace("\b\n", ""))


def _section(context: Any) -> Iterator[str]:
    command = context.command
    yield f"## `{_name(context)}`"
    usage = re.sub("[{}]", "", " ".join(command.collect_usage_pieces(context)))
    yield f"```text\n{context.command_path} {usage}\n```"
    yield _help(context)
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    rows = [(f"`{_without_type(spelling)}`", _meaning(text)) for spelling, text in records]
    if rows:
        yield table(("Argument or option", "Meaning"), rows)


def _without_type(spelling: str) -> str:
    """Drop the Python type that Typer puts after an argument's name, as in ``PATH <list[Path]>``."""
    return spelling if spelling.startswith("-") else spelling.split(" <")[0]


def _meaning(text: str) -> str:
    """Turn Typer's closing ``[default: 3; required]`` into words in brackets."""
    return _options_as_code(re.sub(r"\s*\[([^[\]]*)\]$", r" (\1)", text))


def _options_as_code(text: str) -> str:
    return re.sub(r"(?<![`\w-])(--[a-z][a-z-]*)", r"`\1`", text).replace("<", "&lt;")
