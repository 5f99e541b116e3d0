"""Runs an experiment's trials and probes, in this process or on a cluster's worker."""

import copy
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from classifiers.dataset import CropSet
from classifiers.experiments.baselines import BASELINES
from classifiers.experiments.folds import folds_of
from classifiers.experiments.trials import (
    LEFT_OUT,
    NetworkCost,
    Predictions,
    TimingProbe,
    Trial,
    TrialInputs,
    TrialOutcome,
    network_of,
)
from classifiers.novelty import FeatureDistance, paper_unknown
from classifiers.recipe import Augmentation, Recipe
from classifiers.training.augment import augment
from classifiers.training.loop import DivergedError, Fit, choose_device, fit, predict, predict_with_features
from classifiers.training.network import CropNetwork, pretrained_network

_PROBED_PIXELS = 8 * 224 * 224
_ONE_AT_A_TIME = threading.Lock()  # torch's seed is the whole process's


class TrialTrainer:
    def __init__(self, inputs: TrialInputs, device_name: str | None) -> None:
        self.inputs, self.device_name = inputs, device_name
        self._last: dict[Any, CropNetwork] = {}

    def __call__(
        self,
        task: Trial | TimingProbe,
        on_step: Callable[[int, int], None] = lambda _step, _steps: None,
        checkpoint: Path | None = None,
    ) -> TrialOutcome | NetworkCost:
        with _ONE_AT_A_TIME:
            if isinstance(task, TimingProbe):
                return self._probe(task.recipe)
            if task.recipe.architecture in BASELINES:
                return self._baseline(task)
            try:
                return self._train(task, on_step, checkpoint)
            except DivergedError:
                return TrialOutcome()

    def _sides(self, trial: Trial) -> tuple[CropSet, CropSet, CropSet]:
        data, fold = trial.relabelled(self.inputs.data), self.inputs.folds[trial.fold]
        if trial.leaky:
            data = self._augmented_copies(data, trial.recipe)
            fold = folds_of(data, self.inputs.split, trial.recipe.seed)[trial.fold]
        training = data.subset(fold.training & (data.labels != LEFT_OUT))
        return training, data.subset(fold.validation), data.subset(fold.test)

    def _baseline(self, trial: Trial) -> TrialOutcome:
        training, validation, test = self._sides(trial)
        classify, training_s = _timed(BASELINES[trial.recipe.architecture], training, self.inputs.species)
        validation_set = Predictions.of(validation, classify(validation), {})
        probabilities, testing_s = _timed(classify, test)
        tested = Predictions.of(test, probabilities, {})
        return TrialOutcome(
            validation=validation_set, test=tested, training_s=training_s, testing_s=testing_s
        )

    def _train(
        self, trial: Trial, on_step: Callable[[int, int], None], checkpoint: Path | None
    ) -> TrialOutcome:
        training, validation, test = self._sides(trial)
        start = self._start(trial.recipe, len(trial.classes))
        recipe = replace(trial.recipe, seed=trial.recipe.seed + trial.fold)
        validation_set = validation.subset(validation.labels != LEFT_OUT)
        if trial.leaky:
            # The bagworm paper also stops by its test images.
            recipe, validation_set = replace(recipe, augmentation=Augmentation(), copies_per_epoch=1), test
        epochs = recipe.epochs_for(len(training))
        fitted = self._fit(
            start,
            training,
            validation_set or None,
            recipe=recipe,
            epochs=epochs,
            on_step=on_step,
            checkpoint=checkpoint,
        )
        distance = None
        if trial.left_out is not None:
            features = predict_with_features(fitted.network, self._centres(training))[1]
            distance = FeatureDistance.fit(features, training.labels)

        def answer(data: CropSet) -> Predictions:
            probabilities, features = predict_with_features(fitted.network, self._centres(data))
            if not np.isfinite(probabilities).all():
                raise DivergedError
            if distance is None:
                return Predictions.of(data, probabilities, {})
            rules = {
                "Paper's rule": paper_unknown(probabilities),
                "Plain threshold": 1 - probabilities.max(axis=1),
                "Feature distance": distance.scores(features),
            }
            return Predictions.of(data, probabilities, rules)

        validated = answer(validation)  # first, so that the timed pass finds the network warm
        tested, testing_s = _timed(answer, test)
        return TrialOutcome(
            validation=validated,
            test=tested,
            history=fitted.history,
            epochs=fitted.epochs,
            trained_parameters=sum(
                each.numel() for each in fitted.network.parameters() if each.requires_grad
            ),
            training_s=fitted.seconds,
            testing_s=testing_s,
        )

    def _probe(self, recipe: Recipe) -> NetworkCost:
        data, window, device = self.inputs.data, self.inputs.window, choose_device(self.device_name)
        start = self._start(recipe, len(data.classes))
        count = recipe.batch_size
        if device.type == "cpu":
            count = min(count, max(_PROBED_PIXELS // (window.width_px * window.height_px), 2))
        batch = data.subset(np.arange(len(data)) < count)
        gentle = replace(recipe, copies_per_epoch=1, learning_rate=1e-9, frozen_share=0, warm_up_epochs=0)

        def step_s(unfreeze: tuple[int, ...]) -> tuple[float, float]:
            """The quicker of two steps after a first, and what that first took besides."""
            ends_s = [time.perf_counter()]

            def note(_step: int, _steps: int) -> None:
                torch.zeros(1, device=device).item()  # waits for a GPU
                ends_s.append(time.perf_counter())

            self._fit(start, batch, None, recipe=replace(gentle, unfreeze=unfreeze), epochs=3, on_step=note)
            first_s, *later_s = np.diff(ends_s).tolist()
            return min(later_s), max(first_s - min(later_s), 0)

        (training_s, _), (frozen_s, setup_s) = step_s(()), step_s((0,))
        crops, network = self._centres(batch), copy.deepcopy(start).eval()
        with FlopCounterMode(display=False) as counter:
            network(torch.from_numpy(crops[:1]))
        latency_ms = {}
        for name in dict.fromkeys(("cpu", device.type)):
            network.to(name, memory_format=torch.channels_last)  # type: ignore[call-overload]
            latency_ms[name] = 1000 * min(_timed(predict, network, crops[:1])[1] for _ in range(4))
        return NetworkCost(
            parameters=sum(each.numel() for each in start.parameters()),
            layers=max(member.layer_count for member in start.members),
            multiply_adds=counter.get_total_flops() // 2,
            size_mb=sum(each.nbytes for each in start.state_dict().values()) / 1e6,
            latency_ms=latency_ms,
            device=device.type,
            setup_s=setup_s,
            training_s=training_s / len(batch),
            frozen_s=frozen_s / len(batch),
            predicting_s=_timed(predict, network, crops)[1] / len(batch),
        )

    def _fit(self, start: CropNetwork, data: CropSet, validation_set: CropSet | None, **options: Any) -> Fit:
        device = choose_device(self.device_name)
        try:
            return fit(start, data, validation_set, window=self.inputs.window, device=device, **options)
        except torch.OutOfMemoryError as error:
            recipe = options["recipe"]
            raise HsiLabError(
                f"{recipe.architecture} overfills the GPU's memory with a batch of {recipe.batch_size}. "
                "Lower the plan's batch_size or window_px."
            ) from error

    def _start(self, recipe: Recipe, class_count: int) -> CropNetwork:
        """Trials come network by network, so keeping the last saves most of the loading."""
        key = (*network_of(recipe).values(), class_count)
        if key not in self._last:
            self._last = {key: pretrained_network(recipe, self.inputs.data.crops.shape[1], class_count)}
        return self._last[key]

    def _centres(self, data: CropSet) -> Floats:
        return data.centres(self.inputs.window.height_px, self.inputs.window.width_px)

    def _augmented_copies(self, data: CropSet, recipe: Recipe) -> CropSet:
        """Each copy passes for a shot of its own, so that a split scatters a specimen's copies."""
        window, copies = self.inputs.window, self.inputs.split.leak_copies
        generator = torch.Generator().manual_seed(recipe.seed)
        crops = np.empty((copies, *data.crops.shape[:2], window.height_px, window.width_px), np.float32)
        for each, start in product(crops, range(0, len(data), recipe.batch_size)):
            batch = slice(start, start + recipe.batch_size)
            each[batch] = augment(
                torch.from_numpy(data.crops[batch]), window, recipe.augmentation, generator
            ).numpy()
        labels, lengths_mm = np.tile(data.labels, copies), np.tile(data.lengths_mm, copies)
        shots = np.arange(len(labels)).astype(str)
        return CropSet(data.classes, crops.reshape(-1, *crops.shape[2:]), labels, shots, lengths_mm)


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started_s = time.perf_counter()
    return work(*arguments), time.perf_counter() - started_s
