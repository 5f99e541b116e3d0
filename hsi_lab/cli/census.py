"""`census`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import hsi_lab
from acquisition.errors import UsageError
from hsi_lab.cli.display import exit_if_failed, print_table, progress_display, tell
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder

if TYPE_CHECKING:
    from hsi_lab.field_census.issuing import Census

_MAX_BLOCKS_SHOWN = 20
_MAX_MESSAGES_SHOWN = 50


def census(
    register: Annotated[
        Path | None,
        Argument(
            metavar="[REGISTER]",
            help="A table of the fronds examined, or an issued report's .zip to make it again. "
            "Without one, the station's sample details are used.",
        ),
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write the report.")] = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Live larvae per frond. By default the station's, else 10.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="en (the default), ms (Malay) or id (Indonesian).")
    ] = None,
    instar_days: Annotated[
        str | None,
        Option(metavar="DAYS", help="How long an instar lasts: 10-14 (the default) or 10-14,S1=7-9."),
    ] = None,
    last_treatable: Annotated[
        str | None, Option(metavar="STAGE", help="The oldest treatable instar. By default S3.")
    ] = None,
    interval_days: Annotated[
        int | None, Option(metavar="N", help="Days until the next census. By default 14.")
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
) -> None:
    """Report which blocks to treat, and by when."""
    if template is not None:
        from hsi_lab.field_census.register.template import write_template

        write_template(template, language or "en")
        print(template)
        return
    if out is None:
        raise UsageError("Give the report's folder with --out, or write a blank register with --template.")
    options: dict[str, Any] = {
        "threshold": threshold,
        "language": language,
        "instar_days": instar_days,
        "last_treatable": last_treatable,
        "interval_days": interval_days,
        "dates": dates,
    }
    with progress_display() as progress:
        issued = hsi_lab.census(
            register, out=out, workspace=workspace, score=score, progress=progress, **options
        )
    _print_decision(issued)
    print(f"\nReport: {', '.join(map(str, issued.paths))}\nKept with its inputs: {issued.archive}")
    for note in _first_of(issued.notes):
        tell(note)
    exit_if_failed(_first_of(issued.problems))


def _print_decision(issued: "Census") -> None:
    from hsi_lab.field_census.phrases.catalogue import Phrases
    from hsi_lab.field_census.report.decision import advice, density_text, name_cells, summary

    say, blocks = Phrases("en"), issued.blocks
    lines = [*[say("top.simulated")] * issued.simulated, *summary(blocks, say)]
    print(*lines, "", sep="\n")
    rows = [
        (
            f"{name.detail} {name.text}".strip(),
            density_text(block.latest, say),
            block.latest.density.verdict,
            advice(block, issued.rules, say)[0].replace("\N{NBSP}", " "),
        )
        for block, name in zip(blocks[:_MAX_BLOCKS_SHOWN], name_cells(blocks), strict=False)
    ]
    print_table([("Block", "Larvae per frond", "Verdict", "What to do"), *rows], left=range(4))
    if rest := len(blocks) - len(rows):
        print(say("format.more", count=rest))


def _first_of(messages: list[str]) -> list[str]:
    rest = len(messages) - _MAX_MESSAGES_SHOWN
    return messages[:_MAX_MESSAGES_SHOWN] + [f"{rest:,} more are listed in census.xlsx."] * (rest > 0)
