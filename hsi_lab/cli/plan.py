"""`plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hsi_lab
from hsi_lab.cli.display import print_table, progress_display, tell
from hsi_lab.cli.options import DEFAULT_WORKSPACE, Overwrite, SpeciesOption, WorkspaceFolder

_MAX_BLOCKS_SHOWN = 20


def plan(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the field kit.")],
    blocks: Annotated[
        Path | None,
        Argument(
            metavar="[BLOCKS]",
            help="A table of blocks, or their boundaries as GeoJSON, KML or a shapefile. "
            "By default those that the workspace has kept.",
        ),
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    estate: Annotated[str, Option(metavar="NAME", help="The estate, if the file names none.")] = "",
    last: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="The last census's folder or blocks.csv. By default the workspace's newest."
        ),
    ] = None,
    palms: Annotated[
        int | None, Option(metavar="N", help="Palms in each block. By default one a hectare, from 10 to 100.")
    ] = None,
    frond: Annotated[int, Option(metavar="N", help="The frond to cut.")] = 17,
    bench: Annotated[bool, Option("--bench", help="Lay the pages out for the bench camera.")] = False,
    language: Annotated[str, Option(metavar="CODE", help="en, ms (Malay) or id (Indonesian).")] = "en",
    species: SpeciesOption = None,
    overwrite: Overwrite = False,
) -> None:
    """Choose a round's palms, and write its walking list, QR-coded pages and labels, and phone form."""
    with progress_display() as progress:
        kit = hsi_lab.plan(
            blocks,
            out=out,
            workspace=workspace,
            estate=estate,
            last=last,
            palms=palms,
            frond=frond,
            bench=bench,
            language=language,
            species=species,
            overwrite=overwrite,
            progress=progress,
        )
    shown = sorted(kit.blocks, key=lambda each: not each.reason)[:_MAX_BLOCKS_SHOWN]
    rows = [(each.block.full_name, len(each.palms), each.reason) for each in shown]
    print_table([("Block", "Palms", "Doubled for" if shown[0].reason else ""), *rows], left=(0, 2))
    if rest := len(kit.blocks) - len(shown):
        print(f"and {rest:,} more")
    print(f"\nField kit: {', '.join(map(str, kit.paths))}")
    for note in kit.notes:
        tell(note)
