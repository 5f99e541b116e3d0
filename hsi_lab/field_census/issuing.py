"""Run a census, and write its files."""

import gc
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute, check_writable, replacing
from classifiers.species import Species, load_species
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, as_unicode
from hsi_lab.documents.grids import Grid
from hsi_lab.documents.sheets import heading_key
from hsi_lab.field_census.blocks import Block, assess
from hsi_lab.field_census.efficacy import add_efficacies
from hsi_lab.field_census.estate_facts import EstateOptions
from hsi_lab.field_census.findings import note_lines, problem_lines, reading_lines
from hsi_lab.field_census.form_exports import is_form_export, unpack_export
from hsi_lab.field_census.gathering import gather_register, gather_samples
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.output_files import FILES, filled_in_orders, write_files
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import Problem
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.field_census.register.headings import Vocabulary
from hsi_lab.field_census.register.reader import Register, read_register
from hsi_lab.field_census.report.evidence import add_crops
from hsi_lab.field_census.result import Census
from hsi_lab.field_census.rules import Rules
from hsi_lab.field_census.work_orders import applications
from hsi_lab.workspace.locate import find_existing_workspace, find_workspace, is_workspace
from hsi_lab.workspace.lookup import ShotFinder
from hsi_lab.workspace.workspace import Workspace

REPORTS_FOLDER = "reports"


@dataclass(frozen=True, kw_only=True)
class CensusRequest:
    """The arguments of `census`."""

    sources: Sequence[Path | Grid]
    out: Path | None
    workspace: Path | None
    species: AnyPath | Species | None = None
    rule_options: Mapping[str, Any] = field(default_factory=dict)
    """Those of `Rules.changed`."""
    headings: Mapping[str, str] = field(default_factory=dict)
    estate_options: EstateOptions = field(default_factory=EstateOptions)
    dates: DateOrder | None = None
    score: bool = False
    overwrite: bool = False
    progress: Progress = no_progress

    @property
    def files(self) -> list[Path]:
        return [source for source in self.sources if isinstance(source, Path)]


@contextmanager
def _garbage_collection(*, enabled: bool) -> Iterator[None]:
    """A large register's records make no cycles, and searching them for some takes a third of the time."""
    was_enabled = gc.isenabled()
    (gc.enable if enabled else gc.disable)()
    try:
        yield
    finally:
        if not (enabled or gc.get_freeze_count()):
            # This makes the new objects old, or the next allocation would search them all.
            gc.freeze()
            gc.unfreeze()
        (gc.enable if was_enabled else gc.disable)()


@_garbage_collection(enabled=False)
def issue(request: CensusRequest) -> Census:
    """Gather, assess and write one census."""
    _check(request)
    if _names_an_archive(request):
        return _reissue(request)
    with ExitStack() as stack:
        inputs, workspace, request = _gather(request, stack)
        _apply_options_to_sole_species(inputs, request)
        blocks = assess(inputs, request.progress)
        if workspace and request.out:
            add_crops(inputs, blocks, workspace)
    census = _write(inputs, blocks, request)
    if workspace and census.archive:
        _keep_a_copy(census, census.archive, workspace.folder)
    return census


def _names_an_archive(request: CensusRequest) -> bool:
    files = request.files
    is_one_zip = len(request.sources) == len(files) == 1 and files[0].suffix.lower() == ".zip"
    return is_one_zip and not is_form_export(files[0])


def _reissue(request: CensusRequest) -> Census:
    if request.species is not None:
        raise UsageError("An issued census keeps its species. Give its register with --species.")
    inputs = Inputs.from_archive(request.files[0])
    inputs.rules = inputs.rules.changed(**request.rule_options)
    inputs.estate.update(request.estate_options, None, request.dates)
    return _write(inputs, assess(inputs, request.progress), replace(request, sources=[]))


def _gather(request: CensusRequest, stack: ExitStack) -> tuple[Inputs, Workspace | None, CensusRequest]:
    """Return the inputs, any workspace that `stack` keeps open, and the request with its registers alone."""
    whole_request = request
    exports = list(filter(is_form_export, request.files))
    orders = [path for path in request.files if path not in exports and applications.is_work_order(path)]
    request = replace(request, sources=[each for each in request.sources if each not in orders])
    folder = _workspace_folder(request)

    def open_workspace(*, create: bool) -> Workspace:
        if folder is None:
            raise UsageError(
                "workspace is None, but this census needs one. Give its folder, or leave it out."
            )
        return stack.enter_context(Workspace(folder, create=create))

    workspace = None
    if exports or (folder and is_workspace(folder)):
        workspace = open_workspace(create=bool(exports))
        request = _with_exports_unpacked(request, exports, workspace)
    inputs = Inputs(_rules(request, workspace), ", ".join(as_unicode(each.name) for each in request.sources))
    register = _read(request, inputs.rules, workspace) if request.sources else None
    names_shots = register is not None and any(record.shot for record in register.records)
    if register and names_shots and not exports:
        holder = _workspace_folder(request, _shot_folders(register))
        if holder != folder:
            return _gather(replace(whole_request, workspace=holder), stack)
    if workspace is None and names_shots and folder and not request.score:
        raise HsiLabError(
            f"{inputs.register} names shots, but {folder} is not a workspace. "
            "Name the one that they were scored into with -w, or give --score."
        )
    if workspace is None and (register is None or names_shots or (request.headings and folder)):
        workspace = open_workspace(create=register is not None)
    inputs.estate.update(request.estate_options, workspace, request.dates)
    _add_treatments(inputs, orders, request, workspace)
    if workspace and request.headings and not workspace.is_read_only:
        workspace.database.set("headings", _headings(request, workspace))
    if register and workspace and request.score:
        _score(register, workspace, request)
    if register:
        gather_register(inputs, register, workspace, request.progress)
    elif workspace:
        gather_samples(inputs, workspace, request.progress)
    _check_has_fronds(inputs, folder)
    return inputs, workspace, request


def _check(request: CensusRequest) -> None:
    if request.dates not in (None, *get_args(DateOrder)):
        raise UsageError(f"--dates is {request.dates}. Give day-first or month-first.")
    Rules().changed(
        **{name: request.rule_options.get(name) for name in ("threshold", "interval_days", "language")}
    )
    if request.out is None:
        return
    outputs = {absolute(request.out / name) for name in FILES}
    if clash := next((path for path in request.files if absolute(path) in outputs), None):
        raise UsageError(f"The report would replace {clash}. Give another folder with --out.")
    check_writable(request.out)


def _workspace_folder(request: CensusRequest, shot_folders: Sequence[Path] = ()) -> Path | None:
    if request.workspace is None:
        return None
    if not request.sources:
        return find_existing_workspace(request.workspace)
    return find_workspace(request.workspace, [*request.files, *shot_folders], any_name=True)


def _shot_folders(register: Register) -> list[Path]:
    """Return where a register's shots lie, which need not be under its own folder."""
    folders = {
        (folder / register.records[index].shot).parent
        for folder, indices in register.shots_by_folder().items()
        for index in indices
    }
    return sorted(filter(os.path.isdir, folders))


def _with_exports_unpacked(
    request: CensusRequest, exports: Sequence[Path], workspace: Workspace
) -> CensusRequest:
    """Score the photos in the zipped exports of a form, and put their tables in the archives' place."""
    if not exports:
        return request
    from hsi_lab.batch.api import score

    sources = [each for each in request.sources if each not in exports]
    for path in exports:
        tables, photos = unpack_export(path, workspace.folder)
        sources += tables
        if photos:
            score(photos, workspace=workspace.folder, species=request.species, progress=request.progress)
    return replace(request, sources=sources)


def _add_treatments(
    inputs: Inputs, orders: Sequence[Path], request: CensusRequest, workspace: Workspace | None
) -> None:
    """Take the workspace's, and those of the work orders that were given or filled in beside the report."""
    done = applications.kept_applications(workspace) if workspace else []
    for path in (*(filled_in_orders(request.out) if request.out else ()), *orders):
        returned = applications.read_applications(path, request.dates)
        done = applications.merged(done, returned)
        if workspace and not workspace.is_read_only:
            applications.keep_applications(workspace, returned)
    inputs.estate.applications = done
    inputs.treatments = sorted(
        {*(workspace.fronds.treatments() if workspace else ()), *(each.treatment for each in done)}
    )


def _rules(request: CensusRequest, workspace: Workspace | None) -> Rules:
    """Return the rules: the options, over the workspace's species and threshold, over the defaults."""
    own = workspace.species if workspace else load_species()
    if workspace and own.threshold != workspace.fronds.threshold and workspace.database.setting("threshold"):
        own = Rules((own,)).changed(workspace.fronds.threshold).species[0]
    if request.species is None:
        return Rules((own,)).changed(**request.rule_options)
    given = load_species(request.species)
    is_only_named = isinstance(request.species, str) and own.is_named(request.species)
    species = (own if is_only_named else given,) if given.is_same(own) else (given, own)
    return Rules(species).changed(**request.rule_options)


def _apply_options_to_sole_species(inputs: Inputs, request: CensusRequest) -> None:
    """Where all the counts are of one other species, that is the census's own."""
    counted = {record.species for record in inputs.records}
    if request.species is None and len(counted) == 1 and inputs.rules.species[0].name not in counted:
        sole = inputs.rules.species_named(counted.pop())
        inputs.rules = replace(inputs.rules, species=(sole,)).changed(**request.rule_options)


def _headings(request: CensusRequest, workspace: Workspace | None) -> dict[str, str]:
    """Return the headings that the user has explained, now or before. An empty meaning forgets one."""
    remembered = (workspace.database.setting("headings") if workspace else None) or {}
    pairs = {
        heading_key(name): (name, text) for name, text in (*remembered.items(), *request.headings.items())
    }
    return {name: text for name, text in pairs.values() if text}


def _read(request: CensusRequest, rules: Rules, workspace: Workspace | None) -> Register:
    request.progress("Reading the register", 0, 1)
    vocabulary = Vocabulary(rules.species, _headings(request, workspace))
    return read_register(request.sources, request.dates, vocabulary)


@_garbage_collection(enabled=True)
def _score(register: Register, workspace: Workspace, request: CensusRequest) -> None:
    """Score those of the register's shots that are files and that the workspace does not hold."""
    from hsi_lab.batch.api import score

    paths = []
    for folder, indices in register.shots_by_folder().items():
        paths += ShotFinder(workspace, folder).to_score(register.records[index].shot for index in indices)
    if paths:
        score(paths, workspace=workspace.folder, species=request.species, progress=request.progress)


def _check_has_fronds(inputs: Inputs, workspace_folder: Path | None) -> None:
    if inputs.records:
        return
    remedy = (
        "Fill in a row for each frond." if inputs.register else "Give a register, or use 'hsi-lab shots set'."
    )
    causes = " ".join(Phrases("en").problem(problem, "problem") for problem in inputs.problems[:5])
    raise HsiLabError(
        f"{inputs.register or workspace_folder} has no frond that can be counted. {causes or remedy}"
    )


def _write(inputs: Inputs, blocks: list[Block], request: CensusRequest) -> Census:
    add_efficacies(blocks)
    say, out, progress = Phrases("en", inputs.rules.species[0]), request.out, request.progress
    lines = reading_lines(inputs, say), problem_lines(inputs, blocks, say), note_lines(inputs, blocks, say)
    if out is None:
        return Census(blocks, inputs, *lines)
    paths, archive = write_files(
        out, inputs, blocks, request.files, overwrite=request.overwrite, progress=progress
    )
    return Census(blocks, inputs, *lines, paths, archive)


def _keep_a_copy(census: Census, archive: Path, workspace_folder: Path) -> None:
    """A workspace that cannot be written to costs its copy of the archive, and not the verdicts."""
    try:
        with replacing(workspace_folder / REPORTS_FOLDER / archive.name) as staged:
            shutil.copyfile(archive, staged)
    except HsiLabError:
        census.notes.append(Phrases("en").problem(Problem("", "no_copy", str(workspace_folder)), "note"))
