"""Choose a model, crop the larvae that were found, and stage them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError
from calibration.scale import Scale
from calibration.stored import Setup
from classifiers.card import ModelCard, Window
from classifiers.finder.network import Finder, load_finder
from classifiers.length_rule import LengthRule
from classifiers.model import Model, Prediction
from classifiers.species import Species, default_species
from classifiers.store import STARTER, load_model
from hsi_lab.base.turns import in_turn
from hsi_lab.base.version import __version__
from hsi_lab.base.wording import bands_listed
from hsi_lab.crops import cut_crops, resize_whole
from hsi_lab.finding.specimen import Specimen
from hsi_lab.pipeline.detect import NO_SCALE_REMEDY, Shot, examine, shows_a_tray, take_whole
from hsi_lab.pipeline.frame import Frame, read_frame
from hsi_lab.pipeline.reading import CubeProcessor, Reader
from hsi_lab.pipeline.results import Larva, ScoredShot, now

_MOST_PIXELS_IN_TURNS = 2_000_000  # a larger frame spends most of its time in long calls


@dataclass(frozen=True)
class ModelChoice:
    """The model that the user named, the workspace's current one, the species being scored and its finder."""

    named: Model | None = None
    current: Model | None = None
    starter: Model = field(default_factory=lambda: load_model(STARTER))
    species: Species = field(default_factory=default_species)
    finder: Finder = field(default_factory=load_finder)

    @cached_property
    def length_rule(self) -> Model:
        return LengthRule(species=self.species)

    def choose(self, *, simulated: bool, photo: bool) -> Model:
        """Choose the model for shots of this kind.

        Only a named one may be of another species, or of simulated larvae when these are real.
        """
        if self.named is not None:
            return self.named
        for model in filter(None, (self.current, self.starter)):
            card = model.card
            fits = card.takes(photo=photo) and (simulated or not card.simulated)
            if fits and card.species.is_same(self.species):
                return model if card.window else self.length_rule
        return self.length_rule

    def choose_for(self, cube: Cube) -> Model:
        """Choose the model for a cube. The length rule replaces `starter` if it lacks that one's bands."""
        model = self.choose(simulated=cube.simulated, photo=cube.is_photo)
        if model is self.starter and not has_bands(cube, model.card.bands_nm):
            return self.length_rule
        return model


@dataclass(frozen=True)
class Measured:
    """A shot whose larvae are measured and cropped, waiting for `stage`."""

    result: ScoredShot
    model: Model
    larvae: list[Larva]
    """Those of the result's larvae that are to be staged, one for each crop."""
    crops: Floats
    codes: tuple[str, ...] = ()
    """The text of each QR code in view."""


def measure_shot(
    reader: Reader, processor: CubeProcessor, models: ModelChoice, earlier_scale: Scale | None = None
) -> tuple[Frame, Measured]:
    """Find, measure and crop a shot's larvae. `stage` follows, best for several shots at once."""
    stored = processor.stored
    model = models.choose_for(stored)
    check_takes(model.card, stored)
    frame = read_frame(processor, model.card.crop_bands_nm, whole=model.card.whole)
    if model.card.whole and models.named is None and shows_a_tray(frame):  # it would be counted as 1
        return measure_shot(reader, processor, replace(models, current=None), earlier_scale)
    is_small = math.prod(frame.cube.shape[:2]) <= _MOST_PIXELS_IN_TURNS
    with in_turn(is_small):
        if model.card.whole:
            shot = take_whole(frame)
        else:
            shot = examine(
                reader, processor, frame, earlier_scale, species=models.species, finder=models.finder
            )
        return frame, _measured(shot, reader, processor, model)


def _measured(shot: Shot, reader: Reader, processor: CubeProcessor, model: Model) -> Measured:
    stored = processor.stored
    objects = enumerate([*shot.specimens, *shot.rejected], start=1)
    larvae = {each: Larva.of(number, each, shot.scale) for number, each in objects}
    result = ScoredShot(
        path=stored.path,
        fingerprint=shot.frame.fingerprint,
        setup=Setup.of(stored),
        size_px=shot.frame.cube.shape[:2],
        simulated=stored.simulated,
        is_photo=stored.is_photo,
        model=model.card,
        scale=shot.scale,
        references=_references(processor),
        settings=reader.settings.given(),
        scored_at=now(),
        product_version=__version__,
        flags=tuple(fault.flag for fault in shot.faults),
        message=" ".join(_notes(shot, model)),
        larvae=list(larvae.values()),
        finder=shot.finder,
    )
    stageable = shot.stageable if model.card.classes else []
    crops = crop(shot.frame, stageable, model.card.window, shot.scale)
    return Measured(result, model, [larvae[each] for each in stageable], crops, shot.codes)


def has_bands(cube: Cube, wavelengths_nm: Sequence[float]) -> bool:
    """Tell whether the cube has a band of its own for each wavelength."""
    try:
        return len(set(cube.band_indices(wavelengths_nm))) == len(wavelengths_nm)
    except HsiLabError:
        return False


def check_takes(card: ModelCard, cube: Cube) -> None:
    """Raise `HsiLabError` if a model of photos is given a cube, or the reverse."""
    if card.takes(photo=cube.is_photo):
        return
    if card.photos:
        raise HsiLabError(
            f"{cube.path} is a cube, and model {card.name} was trained on photos. Name a model of cubes."
        )
    raise HsiLabError(
        f"{cube.path} is a photo, and the network needs a cube's {bands_listed(card.bands_nm)} bands. "
        "Photos can be staged with --model length, or a model trained on photos."
    )


def crop(frame: Frame, specimens: list[Specimen], window: Window | None, scale: Scale | None) -> Floats:
    """Cut a model's `(specimens, bands, height, width)` input. Without a window, the crops are empty."""
    if window is None:
        return np.empty((len(specimens), 0, 0, 0), np.float32)
    if window.whole:
        in_counts = not (frame.cube.is_photo or frame.cube.is_reflectance)
        return resize_whole(frame.model_planes, window, in_counts=in_counts)[: len(specimens)]
    return cut_crops(frame.model_pixels, specimens, window, scale.mm_per_px if scale else 1)


def stage(shots: Iterable[Measured]) -> None:
    """Fill in the predictions of these shots' larvae, with one call to each model."""
    by_model: dict[Model, list[Measured]] = {}
    for shot in shots:
        by_model.setdefault(shot.model, []).append(shot)
    for model, its_shots in by_model.items():
        larvae = [larva for shot in its_shots for larva in shot.larvae]
        crops = np.concatenate([shot.crops for shot in its_shots])
        lengths_mm = [larva.length_mm or 0 for larva in larvae]
        numbers = [number for number, shot in enumerate(its_shots) for _ in shot.larvae]
        predictions = iter(model.predict(crops, lengths_mm, numbers))
        for shot in its_shots:
            _apply(shot, list(islice(predictions, len(shot.larvae))))


def _apply(shot: Measured, predictions: Sequence[Prediction]) -> None:
    """Record the predictions. A model gives stages only: it never changes what is counted."""
    for larva, prediction in zip(shot.larvae, predictions, strict=True):
        larva.predicted = prediction.stage
        larva.confidence = prediction.confidence and round(prediction.confidence, 4)
        larva.probabilities = {name: round(value, 4) for name, value in prediction.probabilities.items()}
        if prediction.flag:
            larva.flags += (prediction.flag,)


def _references(processor: CubeProcessor) -> str:
    if processor.calibration is not None:
        return f"calibration {processor.calibration}"
    return "; ".join(str(frame.path) for frame in processor.references.frames) if processor.references else ""


def _notes(shot: Shot, model: Model) -> list[str]:
    cube = shot.frame.cube
    notes = [fault.message for fault in shot.faults]
    if shot.scale is None and shot.specimens and not shot.whole:
        notes.append(
            f"The scale is unknown, so larvae are measured in pixels and not staged. {NO_SCALE_REMEDY}"
        )
    if shot.specimens and not model.card.classes:
        notes.append(
            f"{model.card.species.name} has no stage lengths, so larvae are counted but not staged. "
            "Measure them with 'hsi-lab species fit', or train a model."
        )
    if model.card.simulated and not cube.simulated:
        notes.append(
            f"Model {model.card.name} was trained on simulated larvae, and is untested on real ones."
        )
    return [*notes, *cube.notes]
