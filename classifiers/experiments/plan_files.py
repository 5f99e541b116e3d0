"""Read a plan, shipped or the user's own, with any changes from the command line."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acquisition.errors import HsiLabError, UsageError, reading

if TYPE_CHECKING:
    from classifiers.experiments.plan import ExperimentPlan

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("plans").glob("*.toml"))}
_MAX_PLAN_BYTES = 1_000_000


def plan_path(plan: str | PathLike[str]) -> Path:
    """Return the path of a plan's file. A file of that name comes before a shipped plan."""
    path = Path(plan)
    if path.is_file():
        return path
    if str(plan).lower() in SHIPPED:
        return SHIPPED[str(plan).lower()]
    raise UsageError(f"{plan} is not a plan. Give a .toml file, or one of {', '.join(SHIPPED)}.")


def read_plan(path: Path, changes: Mapping[str, Any]) -> "ExperimentPlan":
    """Read and check a plan. Paths in it start from its own folder.

    Parameters
    ----------
    changes
        Values that replace the file's, by dotted keys such as ``recipe.epochs``.

    Raises
    ------
    UsageError
        Naming the first key or value that is wrong.
    """
    # Here, since copying a shipped plan must work without the libraries for training.
    from pydantic import ValidationError

    from classifiers.experiments.plan import ExperimentPlan

    with reading(path):
        if path.stat().st_size > _MAX_PLAN_BYTES:
            raise HsiLabError(f"{path} is over 1 MB, too large for a plan. Name the .toml file.")
        try:
            given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise HsiLabError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        except (ValueError, RecursionError) as error:
            raise HsiLabError(
                f"{path} is not valid TOML: {error}. Put text in quotes, and a Windows path in 'single' ones."
            ) from error
    for table, key in ((given, "data"), (given, "taxonomy"), (given.get("recipe"), "weights")):
        if isinstance(table, dict) and isinstance(table.get(key), str):
            table[key] = path.parent / Path(table[key]).expanduser()
    for dotted, value in changes.items():
        _change(given, dotted, value)
    try:
        return ExperimentPlan.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        where = f"{path.name}, {place}" if place else path.name
        cause = first["msg"].removeprefix("Value error, ").rstrip(".")
        ending = "" if cause.endswith("?") else "."
        raise UsageError(f"{where}: {cause}{ending}") from error
    except UsageError as error:
        raise UsageError(f"{path.name}, augmentations: {error}") from error


def parse_change(text: str) -> tuple[str, Any]:
    """Split ``KEY=VALUE``. The value is read as TOML, or else as text, since shells take quotes away.

    Examples
    --------
    >>> parse_change("recipe.epochs=10"), parse_change("study.a.vary.optimiser=[adam, sgd]")
    (('recipe.epochs', 10), ('study.a.vary.optimiser', ['adam', 'sgd']))
    """
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UsageError(f"--set is {text}. Give KEY=VALUE, such as recipe.epochs=10.")
    return key, _value(value)


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except RecursionError:
        return text
    except ValueError:
        if text.startswith("[") and text.endswith("]"):
            return [_value(each.strip()) for each in text[1:-1].split(",")]
        return text


def _change(table: Any, dotted: str, value: Any) -> None:
    """Set a dotted key in nested tables."""
    *parents, key = dotted.split(".")
    for depth, name in enumerate(parents):
        # A mistyped study would otherwise become a new one.
        if depth == 1 and parents[0] == "study" and name not in table:
            raise UsageError(f"--set {dotted}: there is no study '{name}'. Known: {', '.join(table)}.")
        table = table.setdefault(name, {})
        if not isinstance(table, dict):
            raise UsageError(f"--set {dotted}: {name} is a value, with no keys under it.")
    table[key] = value
