"""Run a plan's comparisons on labelled specimens, write a report, and deploy the winner."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from acquisition.errors import HsiLabError, UsageError
from acquisition.extras import require_extra
from classifiers.species import Species
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, as_path
from hsi_lab.learning.band_choice import read_bands
from hsi_lab.pipeline.options import ShotOptions

if TYPE_CHECKING:
    from hsi_lab.experiments.findings import Findings


def experiment(
    plan: AnyPath,
    *,
    out: AnyPath,
    data: AnyPath | None = None,
    species: AnyPath | Species | None = None,
    whole: bool | None = None,
    bands: AnyPath | Sequence[float] | None = None,
    taxonomy: AnyPath | None = None,
    weights: AnyPath | None = None,
    seed: int | None = None,
    show_leak: bool = False,
    changes: Mapping[str, Any] | None = None,
    studies: Sequence[str] = (),
    deploy: bool = True,
    estimate_only: bool = False,
    device: str | None = None,
    scheduler: str | None = None,
    mix_simulated: bool = False,
    overwrite: bool = False,
    on_estimate: Callable[["Findings"], None] = lambda _findings: None,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> "Findings":
    """Run a plan. The report, its data and the winning model go in `out`, where a later run resumes.

    Parameters
    ----------
    plan
        A ``.toml`` file, or ``bagworm``, ``bark-beetles``, ``ainsectid``, ``dhdcnet`` or ``bau-insect``.
    data, whole, bands, taxonomy, weights, seed, show_leak
        Override the plan, as the command's options do.
    species
        A shipped name or a TOML file, which gives the default bands and the published lengths.
    changes
        Values for any of the plan's keys, such as ``{"recipe.epochs": 10}``.
    studies
        Run only these, and those that they start from.
    deploy
        Train the winner on all the shots, as a model in ``out/model``.
    estimate_only
        Check the plan and estimate its time, and train nothing.
    device, scheduler
        Where to train: a torch device, or the address of a Dask scheduler.
    overwrite
        Also replace files in `out` that hsi-lab did not write.
    on_estimate
        Told the estimated time, before any training.

    Returns
    -------
    Findings
        The `winner`, each study's results and the paths of the `report` and the `model`.
    """
    require_extra("train", "An experiment")
    if scheduler:
        require_extra("cluster", "--scheduler")
    from classifiers.experiments.plan_files import plan_path, read_plan
    from hsi_lab.experiments.session import ExperimentSession

    if not isinstance(changes, Mapping | None):
        raise UsageError(f"changes is of type {type(changes).__name__}. Give a dict of keys and values.")
    changes = changes or {}
    given = {
        "data": None if data is None else as_path(data, "data"),
        "taxonomy": None if taxonomy is None else as_path(taxonomy, "taxonomy"),
        "seed": seed,
        "show_leak": show_leak or None,
        "recipe.weights": None if weights is None else as_path(weights, "weights"),
        "recipe.whole": whole,
        "recipe.bands_nm": None if bands is None else list(read_bands(bands)),
    }
    chosen = {**changes, **{key: value for key, value in given.items() if value is not None}}
    session = ExperimentSession(
        read_plan(plan_path(as_path(plan, "plan")), chosen),
        [studies] if isinstance(studies, str) else studies,
        as_path(out, "out"),
        species=species,
        device=device,
        mix_simulated=mix_simulated,
        overwrite=overwrite,
        progress=progress,
        options=options,
    )
    with session.running(scheduler) as runner:
        expected = session.estimate(runner, deploy, [f"{key}={value}" for key, value in changes.items()])
        on_estimate(expected)
        if estimate_only:
            return expected
        findings = session.run_and_report(runner, expected)
    try:
        return session.deploy(findings) if deploy else findings
    except HsiLabError as error:
        raise HsiLabError(f"{findings.report} is written, but the winner is not deployed. {error}") from error
