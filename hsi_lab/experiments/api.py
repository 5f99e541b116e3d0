"""`experiment`: a plan's comparisons on your own specimens, a report, and the winner as a model."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from acquisition.errors import HsiLabError
from acquisition.extras import require_extra
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.learning.band_choice import read_bands
from hsi_lab.pipeline.options import ShotOptions

if TYPE_CHECKING:
    from hsi_lab.experiments.findings import Findings


def experiment(
    plan: AnyPath,
    *,
    out: AnyPath,
    data: AnyPath | None = None,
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
    on_estimate: Callable[["Findings"], None] = lambda _findings: None,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> "Findings":
    """Run a plan. The report, its data and the winning model go in `out`, where a later run resumes.

    Parameters
    ----------
    plan
        A ``.toml`` file, or ``bagworm``, ``bark-beetles``, ``ainsectid``, ``dhdcnet`` or ``bau-insect``.
    changes
        Values for any of the plan's keys, such as ``{"recipe.epochs": 10}``.
    studies
        Run only these, and those that they start from.
    on_estimate
        Told the estimated time, before any training.

    The other options are those of ``hsi-lab experiment``.
    """
    require_extra("train", "An experiment")
    if scheduler:
        require_extra("cluster", "--scheduler")
    from classifiers.experiments.plan_files import plan_path, read_plan
    from hsi_lab.experiments.session import Session

    given = {
        "data": data and Path(data), "taxonomy": taxonomy and Path(taxonomy), "seed": seed,
        "recipe.weights": weights and Path(weights), "recipe.whole": whole, "show_leak": show_leak or None,
        "recipe.bands_nm": None if bands is None else list(read_bands(bands)),
    }  # fmt: skip
    changes = changes or {}
    chosen = {**changes, **{key: value for key, value in given.items() if value is not None}}
    session = Session(
        read_plan(plan_path(plan), chosen), studies, Path(out), device, mix_simulated, progress, options
    )
    with session.running(scheduler) as runner:
        expected = session.estimate(runner, deploy, [f"{key}={value}" for key, value in changes.items()])
        on_estimate(expected)
        if estimate_only:
            return expected
        findings = session.conduct(runner, expected)
    try:
        return session.deploy(findings) if deploy else findings
    except HsiLabError as error:
        raise HsiLabError(f"{findings.report} is written, but the winner is not deployed. {error}") from error
