"""`plan`: from an estate's blocks to the field kit of its next round."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import check_writable
from acquisition.outputs import replacing_own
from classifiers.species import Species, load_species
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.base.wording import counted
from hsi_lab.estate.blocks import EstateMap
from hsi_lab.estate.reading import keep_blocks, kept_blocks, read_blocks
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.planning import code_pages, walking_list
from hsi_lab.field_census.planning.last_round import newest_census, reasons_for_more
from hsi_lab.field_census.planning.sampling import ASSUMED_HECTARES, BlockPlan, choose_palms
from hsi_lab.field_census.planning.xlsform import write_form
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace

_MAX_PALMS_IN_A_BLOCK = 1_000
_MAX_FRONDS = 100_000
_MAX_CODE_BYTES = 100  # a longer code's squares are too small for a phone


@dataclass(frozen=True)
class FieldKit:
    """A planned round.

    Attributes
    ----------
    blocks
        Each has its `block`, its `palms` in walking order, and the `reason` for which it has more than usual.
    paths
        The files that were written.
    notes
        What was assumed.
    """

    blocks: list[BlockPlan]
    paths: list[Path]
    notes: list[str]


def plan(
    blocks: AnyPath | None = None,
    *,
    out: AnyPath,
    workspace: AnyPath = DEFAULT_FOLDER,
    estate: str = "",
    last: AnyPath | None = None,
    palms: int | None = None,
    frond: int = 17,
    bench: bool = False,
    language: str = "en",
    species: AnyPath | Species | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> FieldKit:
    """Choose the palms for a round, and write its walking list, coded pages, bag labels and phone form.

    Parameters
    ----------
    blocks
        A table with a column `block`, or boundaries as GeoJSON, KML or a shapefile. The workspace keeps
        them for `score`, `census` and later plans. By default, those that it has kept.
    out
        The folder to write into.
    estate
        The estate's name, if the file gives none.
    last
        The last census, as its folder or `blocks.csv`. By default the workspace's newest.
        Blocks that were close to the threshold, rising or pupated get twice the palms.
    palms
        In each block. By default one a hectare, from 10 to 100.
    frond
        The number of the frond to cut.
    bench
        Lay the pages out for the bench camera, instead of a phone.
    language
        ``"en"``, ``"ms"`` or ``"id"``. The form has all three.
    species
        Whose stages the form asks for. By default the workspace's.
    overwrite
        Also replace files that hsi-lab did not write, or that were edited.
    """
    say, out = Phrases(language), Path(out)
    if palms is not None and not 0 < palms <= _MAX_PALMS_IN_A_BLOCK:
        raise UsageError(f"--palms is {palms}. Give 1 to {_MAX_PALMS_IN_A_BLOCK:,}.")
    if not 0 < frond < 100:
        raise UsageError(f"--frond is {frond}. Give 1 to 99.")
    check_writable(out)
    given = None if blocks is None else read_blocks(Path(blocks), estate.strip())
    with Workspace(workspace, create=given is not None) as opened:
        known = kept_blocks(opened.folder).updated(given or EstateMap())
        if not known:
            raise UsageError(f"{opened.folder} has no list of blocks yet. Give a table or a map of them.")
        chosen = EstateMap(known.find(each.estate, each.name) or each for each in given) if given else known
        census = newest_census(opened.folder) if last is None else Path(last)
        reasons = reasons_for_more(census, chosen) if census else {}
        plans = []
        for done, block in enumerate(chosen):
            progress("Choosing palms", done, len(chosen))
            reason = reasons.get((block.estate, block.name), "")
            plans.append(
                BlockPlan(block, choose_palms(block, palms, doubled=bool(reason)), str(frond), reason)
            )
        _check_printable(plans)
        pest = opened.species if species is None else load_species(species)
        with replacing_own(out / "plan.csv", overwrite=overwrite) as staged:
            _write_kit(staged.parent, plans, pest, "bench" if bench else "a4", say, progress)
            paths = sorted(out / file.name for file in staged.parent.iterdir())
        if given:
            keep_blocks(opened.folder, given)
    return FieldKit(plans, paths, _notes(plans, census))


def _check_printable(plans: Sequence[BlockPlan]) -> None:
    if sum(len(each.palms) for each in plans) > _MAX_FRONDS:
        raise UsageError(
            f"The round would have over {_MAX_FRONDS:,} fronds. Plan fewer blocks, or lower --palms."
        )
    for each in plans:
        if not each.palms:
            raise HsiLabError(f"Block {each.block.full_name} is too small to hold a palm. Check its outline.")
        if len(each.code(each.palms[0]).encode()) > _MAX_CODE_BYTES:
            raise HsiLabError(
                f"The name '{each.block.full_name[:100]}' is too long for a QR code. Shorten it."
            )


def _write_kit(
    folder: Path,
    plans: Sequence[BlockPlan],
    species: Species,
    mat_name: str,
    say: Phrases,
    progress: Progress,
) -> None:
    progress("Writing the walking list", 0, 1)
    walking_list.write_plan_table(folder / "plan.csv", plans)
    walking_list.write_walking_list(folder / "walking-list.pdf", plans, say)
    if any(each.block.outline for each in plans):
        walking_list.write_plan_map(folder / "plan.kml", plans, say)
    write_form(folder / "form.xlsx", plans, species, say.language)
    code_pages.write_pages(folder / "pages.pdf", plans, mat_name, say, progress)
    code_pages.write_labels(folder / "labels.pdf", plans, say, progress)


def _notes(plans: Sequence[BlockPlan], census: Path | None) -> list[str]:
    notes = [] if census is None else [f"The last round was taken from {census}."]
    if unsized := sum(not (each.block.hectares or each.block.rows) for each in plans):
        notes.append(
            f"No size is known for {counted(unsized, 'block')}, so {ASSUMED_HECTARES} ha was assumed. "
            "Add a column 'hectares', or give boundaries."
        )
    return notes
