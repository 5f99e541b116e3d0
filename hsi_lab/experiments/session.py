"""The steps of one `experiment` command: read, estimate, train, report, deploy."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute, check_writable
from acquisition.outputs import check_replaceable, not_ours
from classifiers.card import CARD_FILE, ModelCard
from classifiers.experiments.design import Design, reading_recipe, select_studies, with_and_without_leak
from classifiers.experiments.folds import folds_of
from classifiers.experiments.plan import ExperimentPlan
from classifiers.experiments.trials import TrialInputs
from classifiers.experiments.variants import VariantResult
from classifiers.species import Species
from hsi_lab.base.parallel import Progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.documents.report_files import is_unlisted_report
from hsi_lab.experiments.findings import Findings
from hsi_lab.experiments.journal import Journal, read_record, write_record
from hsi_lab.experiments.report.page import REPORT_FILE, SUMMARY_FILE, write_report
from hsi_lab.experiments.runner import ExperimentRunner
from hsi_lab.experiments.taxonomy import Taxonomy, read_taxonomy
from hsi_lab.learning.band_choice import default_bands_nm
from hsi_lab.learning.dataset import MAX_CROP_GB, read_training_set
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.learning.train import train_recipe
from hsi_lab.pipeline.options import Settings, ShotOptions

_RUNS_FOLDER = "runs"


class ExperimentSession:
    """One run of a plan. Making it checks all that can be checked quickly, then reads the specimens."""

    def __init__(
        self,
        plan: ExperimentPlan,
        studies: Sequence[str],
        out: Path,
        *,
        species: AnyPath | Species | None,
        device: str | None,
        mix_simulated: bool,
        overwrite: bool,
        progress: Progress,
        options: ShotOptions,
    ) -> None:
        if plan.data is None:
            raise UsageError(
                "The plan names no specimens. Give a folder per class, or a workspace, with --data."
            )
        self.source = plan.data
        self.studies = select_studies(plan, studies)
        self.device = device
        self.progress = progress
        self.folder = absolute(out)
        self.model_folder = out / "model"
        self.report = out / REPORT_FILE
        check_writable(self.folder)
        self.overwrite = overwrite or is_unlisted_report(out / SUMMARY_FILE, "plan")
        check_replaceable([self.report, out / SUMMARY_FILE], overwrite=self.overwrite)
        if self.model_folder.exists() and not (self.overwrite or (out / _RUNS_FOLDER).is_dir()):
            raise not_ours(self.model_folder)
        settings = Settings.of(**options)
        whole = plan.recipe_of({}).whole
        source = LabelledSource(
            self.source, settings, whole=whole, mix_simulated=mix_simulated, species=species
        )
        self.labelled_source = source
        self.species = source.species
        self.plan = plan.for_species(replace(self.species, bands_nm=default_bands_nm(source)))
        recipe = reading_recipe(self.plan)
        self.taxonomy = Taxonomy()
        if plan.taxonomy:
            self.taxonomy = read_taxonomy(plan.taxonomy, source.classes, plan.values_of("level"))
        self.labelled, window = read_training_set(source, recipe, progress=progress)
        data = self.labelled.larvae
        copied_gb = (
            plan.split.leak_copies * data.crops[..., : window.height_px, : window.width_px].nbytes / 1e9
        )
        if plan.show_leak and copied_gb > MAX_CROP_GB:
            raise HsiLabError(
                f"--show-leak would make {copied_gb:.0f} GB of copies, and the limit is {MAX_CROP_GB} GB. "
                "Lower split.leak_copies or recipe.window_px."
            )
        self.inputs = TrialInputs(
            data, window, plan.split, folds_of(data, plan.split, plan.seed), self.species
        )
        self.design = Design(self.plan, data, self.species, self.taxonomy.levels)

    @contextmanager
    def running(self, scheduler: str | None) -> Iterator[ExperimentRunner]:
        """Yield a runner that trains here, or on the Dask cluster at `scheduler`."""
        self.progress("Loading PyTorch", 0, 1)
        from classifiers.training.backbones import NoWeightsError
        from classifiers.training.bench import TrialTrainer

        trainer = TrialTrainer(self.inputs, self.device)
        cluster = None
        machine = f"{scheduler or platform.node()} {self.device}"
        self.journal = Journal(self.folder / _RUNS_FOLDER, self.inputs, machine)
        with ExitStack() as stack:
            if scheduler:
                from hsi_lab.base.cluster import connected

                cluster = stack.enter_context(connected(scheduler, trainer))
            try:
                yield ExperimentRunner(
                    self.design, self.studies, trainer, self.journal, cluster, self.progress
                )
            except NoWeightsError as error:
                for name in self.plan.networks:
                    if self.plan.architecture(name) == error.architecture:
                        raise HsiLabError(
                            f"{error} Or give --set instead.{name}=random, or another architecture in "
                            "place of random; the report then says so."
                        ) from error
                raise

    def estimate(self, runner: ExperimentRunner, deploy: bool, changes: list[str]) -> Findings:
        """Return findings that hold only the estimated time and the notes."""
        estimate = runner.estimate((lambda winner: not self._is_deployed(winner)) if deploy else None)
        return Findings(
            estimate=estimate,
            notes=self._notes(),
            changes=changes,
            simulated=self.labelled.simulated_shots > 0,
            failures=self.labelled.failures,
        )

    def run_and_report(self, runner: ExperimentRunner, expected: Findings) -> Findings:
        """Train what is left to train, and write the report."""
        runner.run()
        winner, leak = runner.winner(), []
        if winner and self.plan.show_leak:
            leak = runner.measure("leak", with_and_without_leak(winner.variant))
        findings = replace(
            expected,
            notes=self._notes(),
            studies=runner.results,
            leaders=runner.leaders(),
            winner=winner,
            leak=leak,
            report=self.report,
        )
        write_report(
            self.folder, findings, runner, self.inputs, self.taxonomy, self.progress, overwrite=self.overwrite
        )
        return findings

    def deploy(self, findings: Findings) -> Findings:
        """Train the winner's recipe as a model, unless an earlier run has done just that."""
        if (winner := findings.winner) is None:
            return findings
        if not self._is_deployed(winner):
            names = zip(self.inputs.data.classes, winner.variant.trials[0].names, strict=True)
            assessment = train_recipe(
                self.labelled_source,
                winner.variant.recipe,
                out=self.model_folder,
                device=self.device,
                relabel=dict(names),
                progress=self.progress,
            )
            write_record(self._deployment_record(winner), {"digest": assessment.model.digest})
        return replace(findings, model=self.model_folder)

    def _deployment_record(self, winner: VariantResult) -> Path:
        return self.journal.folder / f"{self.journal.key(winner.variant.trials[0])}.deployed.json"

    def _is_deployed(self, winner: VariantResult) -> bool:
        card = self.model_folder / CARD_FILE
        return (
            card.is_file()
            and read_record(self._deployment_record(winner)).get("digest") == ModelCard.read(card).digest
        )

    def _notes(self) -> list[str]:
        used = {member for name in self.plan.values_of("network") for member in self.plan.members(name)}
        return [
            *filter(None, (self.plan.alteration(name) for name in self.plan.networks if name in used)),
            *self.design.notes,
        ]
