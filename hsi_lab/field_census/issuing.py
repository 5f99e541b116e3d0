"""Running a census, and writing its files."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute, check_writable, replacing
from hsi_lab.base.parallel import Progress
from hsi_lab.base.paths import as_unicode
from hsi_lab.field_census.blocks import Block, assess
from hsi_lab.field_census.efficacy import add_efficacies
from hsi_lab.field_census.gathering import gather_register, gather_samples
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import Problem
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.field_census.register.reader import Register, read_register
from hsi_lab.field_census.report.content import compose
from hsi_lab.field_census.report.evidence import add_crops
from hsi_lab.field_census.report.page import write_page
from hsi_lab.field_census.report.pdf import write_pdf
from hsi_lab.field_census.report.tables import write_blocks, write_workbook
from hsi_lab.field_census.rules import Rules
from hsi_lab.workspace.lookup import ShotFinder, shot_path
from hsi_lab.workspace.workspace import Workspace, is_workspace

FILES = ("report.html", "report.pdf", "census.xlsx", "blocks.csv")
ISSUED_FOLDER = "issued"
REPORTS_FOLDER = "reports"


@dataclass(frozen=True)
class Census:
    """An issued report."""

    blocks: list[Block]
    """The most urgent comes first."""
    rules: Rules
    simulated: bool
    problems: list[str]
    """The rows and shots that could not be used."""
    notes: list[str]
    paths: list[Path]
    archive: Path
    """The files and their inputs. Give it in place of the register to make the report again."""


def issue(
    source: Path | None,
    folder: Path,
    out: Path,
    options: dict[str, Any],
    dates: DateOrder | None,
    score: bool,
    progress: Progress,
) -> Census:
    """`options` are those of `Rules.changed`, and `folder` is the workspace's."""
    Rules().changed(**options)
    if dates not in (None, *get_args(DateOrder)):
        raise UsageError(f"--dates is {dates}. Give day-first or month-first.")
    if source and absolute(source) in (absolute(out / name) for name in FILES):
        raise UsageError(f"The report would replace {source}. Give another folder with --out.")
    check_writable(out)
    if source and source.suffix.lower() == ".zip":
        inputs = Inputs.from_archive(source)
        inputs.rules = inputs.rules.changed(**options)
        return _write(inputs, assess(inputs, progress), out, None, progress)

    progress("Reading the register", 0, 1)
    register = source and read_register(source, dates)
    if source and register and any(record.shot for record in register.records):
        if score:
            _score(register, source.parent, folder, progress)
        if not is_workspace(folder):
            raise HsiLabError(
                f"{source} names shots, but {folder} is not a workspace. "
                "Name the one that they were scored into with -w, or give --score."
            )
    with ExitStack() as stack:
        workspace = stack.enter_context(Workspace(folder)) if not source or is_workspace(folder) else None
        inputs = Inputs(Rules(), as_unicode(source.name) if source else "")
        if workspace:
            inputs.rules, inputs.treatments = Rules(workspace.fronds.threshold), workspace.fronds.treatments()
        inputs.rules = inputs.rules.changed(**options)
        if source and register:
            gather_register(inputs, register, source.parent, workspace, progress)
        elif workspace:
            gather_samples(inputs, workspace, progress)
        if not inputs.records:
            remedy = (
                "Fill in a row for each frond." if source else "Give a register, or use 'hsi-lab shots set'."
            )
            causes = " ".join(_told(inputs.problems[:5], "problem")) or remedy
            raise HsiLabError(f"{source or folder} has no frond that can be counted. {causes}")
        blocks = assess(inputs, progress)
        if workspace:
            add_crops(inputs, blocks, workspace)
    census = _write(inputs, blocks, out, source, progress)
    if workspace:
        with replacing(folder / REPORTS_FOLDER / census.archive.name) as staged:
            shutil.copyfile(census.archive, staged)
    return census


def _score(register: Register, beside: Path, folder: Path, progress: Progress) -> None:
    """Score those of the register's shots that are files and that the workspace does not hold."""
    from hsi_lab.batch.api import score

    names = dict.fromkeys(record.shot for record in register.records if record.shot)
    with Workspace(folder, create=True) as workspace:
        finder = ShotFinder(workspace, beside)
        paths = [shot_path(beside, name) for name in names if finder.find(name) in ("unscored", "failed")]
    if paths := list(filter(os.path.exists, paths)):
        score(paths, workspace=folder, progress=progress)


def _write(
    inputs: Inputs, blocks: list[Block], out: Path, register: Path | None, progress: Progress
) -> Census:
    add_efficacies(blocks)
    report = compose(inputs, blocks)
    with replacing(out / FILES[0]) as staged:
        page, pdf, workbook, table = files = [staged.with_name(name) for name in FILES]
        progress("Writing the report", 0, 3)
        write_page(page, report)
        write_blocks(table, inputs, blocks)
        progress("Writing the report", 1, 3)
        write_pdf(pdf, report)
        progress("Writing the report", 2, 3)
        write_workbook(workbook, inputs, blocks)
        archive = inputs.archive(out / ISSUED_FOLDER, files, register)
    problems, notes = _told(inputs.problems, "problem"), _told(inputs.notes, "note")
    return Census(
        blocks, inputs.rules, inputs.simulated, problems, notes, [out / name for name in FILES], archive
    )


def _told(problems: list[Problem], group: str) -> list[str]:
    say = Phrases("en")
    return [say.problem(problem, group) for problem in problems]
