"""The `census` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import hsi_lab
from acquisition.errors import UsageError
from hsi_lab.cli.display import exit_if_failed, print_json, print_table, progress_display, tell
from hsi_lab.cli.options import (
    DEFAULT_WORKSPACE,
    AsJson,
    Boundaries,
    Overwrite,
    SpeciesOption,
    WorkspaceFolder,
)

if TYPE_CHECKING:
    from hsi_lab.field_census.result import Census

_MAX_BLOCKS_SHOWN = 20
_MAX_MESSAGES_SHOWN = 50


def census(
    registers: Annotated[
        list[Path] | None,
        Argument(
            metavar="[REGISTER]...",
            help="Tables of the fronds examined, or zipped exports of ODK or Kobo; "
            "or an issued report's .zip to make it again. "
            "Without one, the station's sample details are used.",
        ),
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write the report.")] = None,
    species: SpeciesOption = None,
    threshold: Annotated[
        list[str] | None,
        Option(
            metavar="X",
            help="Live larvae per frond. By default the station's, else the species' own. "
            "Repeat it as 'SPECIES=X' for the others of a mixed infestation.",
        ),
    ] = None,
    heading: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=MEANING",
            help="What a heading means, as in Kawasan=block or Skor=ignore. The workspace remembers it.",
        ),
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="en (the default), ms (Malay) or id (Indonesian).")
    ] = None,
    instar_days: Annotated[
        str | None,
        Option(metavar="DAYS", help="How long an instar lasts, as in 10-14 or 10-14,S1=7-9."),
    ] = None,
    last_treatable: Annotated[
        str | None, Option(metavar="STAGE", help="The oldest treatable instar. By default the species' own.")
    ] = None,
    interval_days: Annotated[
        int | None, Option(metavar="N", help="Days until the next census. By default 14.")
    ] = None,
    temperature: Annotated[
        str | None,
        Option(metavar="C|FILE", help="For the forecast: a mean in °C, or a weather table. By default 27."),
    ] = None,
    boundaries: Boundaries = None,
    gangs: Annotated[
        str | None,
        Option(metavar="N|NAMES", help="Share the work order among these, as in 3 or North,South."),
    ] = None,
    products: Annotated[
        Path | None, Option(metavar="FILE", help="A table of your products, with their price per ha.")
    ] = None,
    dates: Annotated[
        str | None,
        Option(metavar="ORDER", help="day-first or month-first, if the register does not show it."),
    ] = None,
    score: Annotated[
        bool, Option("--score", help="First score the register's shots that are not in the workspace.")
    ] = False,
    template: Annotated[
        Path | None, Option(metavar="FILE", help="Only write a blank register, as .xlsx or .csv.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Report which blocks to treat, and by when."""
    if template is not None:
        from hsi_lab.field_census.register.template import write_template

        write_template(template, language or "en")
        print(template)
        return
    if out is None and not as_json:
        raise UsageError("Give the report's folder with --out, or write a blank register with --template.")
    options: dict[str, Any] = {
        "species": species,
        "threshold": _thresholds(threshold or []),
        "headings": _headings(heading or []),
        "overwrite": overwrite,
        "language": language,
        "instar_days": instar_days,
        "last_treatable": last_treatable,
        "interval_days": interval_days,
        "temperature": temperature,
        "boundaries": boundaries,
        "gangs": gangs,
        "products": products,
        "dates": dates,
    }
    with progress_display() as progress:
        issued = hsi_lab.census(
            registers or None, out=out, workspace=workspace, score=score, progress=progress, **options
        )
    if as_json:
        print_json(issued.to_dict())
    else:
        _print_decision(issued)
    for note in _first_of(issued.notes):
        tell(note)
    exit_if_failed(_first_of(issued.problems))


def _thresholds(given: list[str]) -> dict[str, float]:
    """Return the thresholds by species. That of the census's own has no name."""
    thresholds = {}
    for text in given:
        name, _, number = text.rpartition("=")
        try:
            thresholds[name.strip()] = float(number)
        except ValueError:
            raise UsageError(f"--threshold is {text}. Give a number, or SPECIES=NUMBER.") from None
    return thresholds


def _headings(given: list[str]) -> dict[str, str]:
    meanings = {}
    for text in given:
        name, _, meaning = text.rpartition("=")
        if not name.strip():
            raise UsageError(f"--heading is {text}. Give a heading and its meaning, as in Kawasan=block.")
        meanings[name.strip()] = meaning.strip()
    return meanings


def _print_decision(issued: "Census") -> None:
    if issued.reading:
        print(*issued.reading, "", sep="\n")
    print(*issued.summary, "", sep="\n")
    rows = issued.ranking(_MAX_BLOCKS_SHOWN)
    print_table([list(rows[0]), *(list(row.values()) for row in rows)], left=range(4))
    if rest := len(issued.blocks) - len(rows):
        print(f"and {rest:,} more")
    print(f"\nReport: {', '.join(map(str, issued.paths))}\nKept with its inputs: {issued.archive}")


def _first_of(messages: list[str]) -> list[str]:
    rest = len(messages) - _MAX_MESSAGES_SHOWN
    if rest <= 0:
        return messages
    return [*messages[:_MAX_MESSAGES_SHOWN], f"{rest:,} more are listed in census.xlsx."]
