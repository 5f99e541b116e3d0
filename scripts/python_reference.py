"""Render the signatures and docstrings of what `hsi_lab` exports as Markdown."""

import inspect
import pydoc
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

import hsi_lab
from scripts.markdown_tables import anchor, table

PACKAGES = ("acquisition", "calibration", "classifiers", "hsi_lab")
INTRODUCTION = """\
# Python reference

Every name that `hsi_lab` exports. [Using Python](api.md) shows them at work.

`AnyPath` is a `str` or an `os.PathLike`. A `Progress` callback is called as `progress(task, done, total)`.
Where a function takes `**options`, they are the keys of [`CubeOptions`](#cubeoptions-class) or
[`ShotOptions`](#shotoptions-class)."""
# The methods that users call through a `Workspace`. The others serve hsi-lab's own commands.
WORKSPACE_PARTS = {
    "corrections.Corrections": "relabel confirm accept mark add delete split merge check undo log",
    "shots.Shots": "describe annotate retake undo_retake burst remove separate",
    "fronds.Fronds": "record_empty record_count withdraw_empty treatments",
    "models.Models": "all add use current",
    "calibrations.Calibrations": "all name_rig withdraw",
}
SIGNATURE_WIDTH = 90
TABLE_HEADINGS = {"parameters": "Parameter", "other parameters": "Parameter", "attributes": "Attribute"}


def render() -> str:
    """Return the page."""
    loader = griffe.GriffeLoader(search_paths=[Path(__file__).parents[1]], docstring_parser="numpy")
    for package in PACKAGES:
        loader.load(package, try_relative_path=False)
    parts = [INTRODUCTION]
    for title, members in _exported(loader.modules_collection).items():
        overview = [(f"[`{each.name}`](#{anchor(_heading(each))})", _summary(each)) for each in members]
        parts += [f"## {title}", table(("Name", "Summary"), overview)]
        for member in members:
            parts += [f"### {_heading(member)}", *_describe(member)]
    parts += ["## Parts of a workspace", *_workspace_parts(loader.modules_collection)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _exported(source: Any) -> dict[str, list[Any]]:
    """Find the source of each public name, and sort them into the page's groups."""
    functions: list[Any] = []
    classes: list[Any] = []
    estimators: list[Any] = []
    for name in sorted(hsi_lab.__all__, key=str.lower):
        value = getattr(hsi_lab, name)
        if inspect.isfunction(value):
            group = functions
        elif inspect.isclass(value):
            group = estimators if hasattr(value, "fit") else classes
        else:
            continue
        group.append(source[f"{value.__module__}.{value.__name__}"])
    return {"Functions": functions, "Classes": classes, "scikit-learn estimators": estimators}


def _workspace_parts(source: Any) -> Iterator[str]:
    for path, methods in WORKSPACE_PARTS.items():
        part = source[f"hsi_lab.workspace.{path}"]
        name = f"Workspace.{part.name.lower()}"
        yield f"### `{name}`"
        yield _summary(part)
        for method in methods.split():
            yield f"#### `{name}.{method}`"
            yield from _describe(part[method])


def _heading(member: Any) -> str:
    """Mark classes, since `Census` and `census` would otherwise share an anchor."""
    return f"`{member.name}` (class)" if member.is_class else f"`{member.name}`"


def _summary(member: Any) -> str:
    return _as_markdown(member.docstring.value.split("\n\n")[0]) if member.docstring else ""


def _describe(member: Any) -> Iterator[str]:
    """Yield the paragraphs and tables of a function or class."""
    if member.is_function:
        yield _signature(member.name, member)
    elif not member.has_labels("dataclass") and "__init__" in member.members:
        yield _signature(member.name, member["__init__"])
    sections = member.docstring.parse(warnings=False) if member.docstring else []
    for section in sections:
        if section.kind.value != "attributes":
            yield from _section(section)
    if member.is_class:
        yield _attribute_table(member, sections)
        for method in _public(member.functions):
            if method.docstring:
                yield f"#### `{member.name}.{method.name}`"
                yield from _describe(method)


def _public(members: dict[str, Any]) -> list[Any]:
    return [member for name, member in members.items() if not name.startswith("_")]


def _signature(name: str, function: Any) -> str:
    parameters: list[str] = []
    for parameter in function.parameters:
        is_keyword = parameter.kind is griffe.ParameterKind.keyword_only
        if is_keyword and not any(each.startswith("*") for each in parameters):
            parameters.append("*")
        if parameter.name not in ("self", "cls"):
            parameters.append(_parameter(parameter))
    result = "" if function.name == "__init__" else f" -> {function.returns}"
    text = f"{name}({', '.join(parameters)}){result}"
    if len(text) > SIGNATURE_WIDTH:
        lines = "".join(f"    {each},\n" for each in parameters)
        text = f"{name}(\n{lines}){result}"
    return f"```python\n{text}\n```"


def _parameter(parameter: Any) -> str:
    typed = f"{parameter.name}: {parameter.annotation}"
    if parameter.kind is griffe.ParameterKind.var_positional:
        return f"*{typed}"
    if parameter.kind is griffe.ParameterKind.var_keyword:
        return f"**{typed}"
    return typed if parameter.default is None else f"{typed} = {_default(parameter.default)}"


def _default(expression: Any) -> str:
    """Write a default value, with the value of a named constant in place of its name."""
    value = pydoc.locate(expression.canonical_path) if isinstance(expression, griffe.ExprName) else None
    return repr(value) if isinstance(value, str | int | float) else str(expression)


def _section(section: Any) -> Iterator[str]:
    """Yield the Markdown of one section of a NumPy docstring."""
    kind = section.kind.value
    if kind == "text":
        yield _as_markdown(section.value)
    elif kind == "admonition":
        yield f"**{section.title}.** {_as_markdown(section.value.description)}"
    elif kind == "examples":
        yield from (_as_markdown(text) for _kind, text in section.value)
    elif kind in TABLE_HEADINGS:
        rows = [(_as_code(names), text) for text, names in _names_by_description(section).items()]
        yield table((TABLE_HEADINGS[kind], "Meaning"), rows)
    else:
        for item in section.value:
            what = getattr(item, "name", "") or item.annotation
            yield f"**{kind.capitalize()}** `{what}`: {_as_markdown(item.description)}".removesuffix(": ")


def _names_by_description(section: Any) -> dict[str, list[str]]:
    """Put the names that a docstring describes together back on one row."""
    names: dict[str, list[str]] = {}
    for item in section.value:
        names.setdefault(_as_markdown(item.description), []).extend(item.name.split(", "))
    return names


def _attribute_table(member: Any, sections: list[Any]) -> str:
    """Tabulate a class's fields and properties, described in its docstring or beside their definitions."""
    for parent in member.mro():
        sections = [*(parent.docstring.parse(warnings=False) if parent.docstring else []), *sections]
    described = {
        name: text
        for section in sections
        if section.kind.value == "attributes"
        for text, names in _names_by_description(section).items()
        for name in names
    }
    rows = []
    for attribute in _public(member.attributes):
        meaning = described.get(attribute.name) or _summary(attribute)
        if meaning or attribute.annotation:
            annotation = f"`{attribute.annotation}`" if attribute.annotation else ""
            rows.append((f"`{attribute.name}`", annotation, meaning))
    return table(("Attribute", "Type", "Meaning"), rows) if rows else ""


def _as_code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _as_markdown(text: str) -> str:
    """Turn a docstring's double backticks into single ones, and fence its examples."""
    paragraphs = re.split(r"\n\s*\n", text.replace("``", "`"))
    return "\n\n".join(f"```pycon\n{each}\n```" if each.startswith(">>>") else each for each in paragraphs)
