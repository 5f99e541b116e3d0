"""The `experiment` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import hsi_lab
from acquisition.errors import UsageError
from acquisition.files import replacing
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import exit_if_failed, print_table, progress_display, tell
from hsi_lab.cli.options import Bands, Device, MixSimulated, Overwrite, SpeciesOption, reads_shots
from hsi_lab.cli.summary import print_new_model

if TYPE_CHECKING:
    from hsi_lab.experiments.findings import Findings


@reads_shots
def experiment(
    plan: Annotated[
        str,
        Argument(
            metavar="PLAN", help="A .toml file, or bagworm, bark-beetles, ainsectid, dhdcnet or bau-insect."
        ),
    ],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="A folder per class, or a labelled workspace.")
    ] = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="For the report and the winning model. A later run resumes there.")
    ] = Path("experiment"),
    whole: Annotated[
        bool | None,
        Option("--whole/--trays", help="Each file is one specimen, or a tray. Overrides the plan."),
    ] = None,
    bands: Bands = None,
    taxonomy: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of each species' order, family or look-alike group."),
    ] = None,
    change: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of the plan, such as recipe.epochs=10. Repeatable.",
        ),
    ] = None,
    study: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only this study of the plan. Repeatable.")
    ] = None,
    show_leak: Annotated[
        bool, Option("--show-leak", help="Also augment before splitting, as the papers do, to show the gap.")
    ] = False,
    estimate: Annotated[
        bool, Option("--estimate", help="Only check the plan and estimate its time.")
    ] = False,
    deploy: Annotated[bool, Option(help="Train the winner on all shots, as a model for score.")] = True,
    copy: Annotated[
        Path | None, Option(metavar="FILE", help="Only write the plan to a file, to edit.")
    ] = None,
    weights: Annotated[
        Path | None, Option(metavar="DIR", help="Pretrained weights, each file named by its architecture.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Overrides the plan.")] = None,
    device: Device = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers do the trainings.")
    ] = None,
    species: SpeciesOption = None,
    mix_simulated: MixSimulated = False,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Compare networks and training settings on your specimens."""
    from classifiers.experiments.plan_files import parse_change, plan_path

    if copy is not None:
        if copy.exists() and not overwrite:
            raise UsageError(f"{copy} exists. Give --copy another name, or replace it with --overwrite.")
        with replacing(copy) as staged:
            staged.write_bytes(plan_path(plan).read_bytes())
        print(f"Plan: {copy}")
        return
    with progress_display() as progress:
        findings = hsi_lab.experiment(
            plan,
            out=out,
            data=data,
            whole=whole,
            bands=bands,
            taxonomy=taxonomy,
            weights=weights,
            seed=seed,
            show_leak=show_leak,
            changes=dict(map(parse_change, change or ())),
            studies=study or (),
            deploy=deploy,
            estimate_only=estimate,
            device=device,
            scheduler=scheduler,
            species=species,
            mix_simulated=mix_simulated,
            on_estimate=(lambda _findings: None) if estimate else lambda expected: tell(_expected(expected)),
            overwrite=overwrite,
            progress=progress,
            **options,
        )
    if estimate:
        print(_expected(findings))
    else:
        _print_findings(findings)
    exit_if_failed([failure.message for failure in findings.failures])


def _expected(findings: "Findings") -> str:
    left = findings.estimate
    work = (
        f"{counted(left.trainings, 'training')} to do: {left}."
        if left.trainings
        else "Nothing left to train."
    )
    return "\n".join([*findings.notes, work])


def _print_findings(findings: "Findings") -> None:
    rows: list[tuple[str, ...]] = [("Study", "Best network", "Validation", "Test")]
    leak = [("leak", result) for result in findings.leak[1:] if not result.diverged]
    for name, result in [*findings.leaders.items(), *leak]:
        shares = (f"{result.mean(measure):.1%}" for measure in ("validation_accuracy", "accuracy"))
        rows.append((name, result.variant.name, *shares))
    print_table(rows, left=(0, 1))
    print(f"\nWinner: {findings.winner.variant.name if findings.winner else 'none'}.")
    if findings.beaten_by:
        print(f"Better on the test shots, with no network: {'; '.join(findings.beaten_by)}.")
    if findings.simulated:
        print("The specimens are simulated, so this says nothing about accuracy on real ones.")
    print(f"Report: {findings.report}")
    if findings.model:
        print_new_model(findings.model)
