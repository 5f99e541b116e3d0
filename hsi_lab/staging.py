"""The second half of the one path: choose a model, and stage the larvae that were found."""

from dataclasses import dataclass, field

import numpy as np

from acquisition.cube import Cube
from classifiers.length_rule import LengthRule
from classifiers.model import Model, Prediction
from classifiers.store import STARTER, load_model
from hsi_lab.finding.specimen import Specimen
from hsi_lab.results import Larva, ScoredShot
from hsi_lab.shot import NO_SCALE_REMEDY, Shot, ShotSettings, examine

_NOT_STAGED = Prediction("", None, {})


@dataclass(frozen=True)
class ModelChoice:
    """The model that the user named, and the workspace's current one."""

    named: Model | None = None
    current: Model | None = None
    starter: Model = field(default_factory=lambda: load_model(STARTER))

    def for_cube(self, cube: Cube) -> Model:
        """Unless it is named, a model of simulated larvae never stages real ones."""
        if self.named is not None:
            return self.named
        if self.current is not None and (cube.simulated or not self.current.card.simulated):
            return self.current
        return self.starter if cube.simulated else LengthRule()


def score_cube(stored: Cube, settings: ShotSettings, models: ModelChoice) -> tuple[Shot, ScoredShot]:
    """Cube in, staged larvae out."""
    model = models.for_cube(stored)
    shot = examine(stored, settings, model.card.bands_nm if model.card.window else ())
    predictions = _predict(shot, model)
    references = shot.references
    return shot, ScoredShot(
        path=stored.path,
        fingerprint=shot.fingerprint,
        simulated=stored.simulated,
        model=model.card,
        mm_per_px=shot.mm_per_px,
        scale_source=shot.scale_source,
        white=references.white.path.absolute() if references else None,
        dark=references.dark.path.absolute() if references and references.dark else None,
        larvae=[
            _larva(number, specimen, predictions.get(specimen, _NOT_STAGED), shot.mm_per_px)
            for number, specimen in enumerate(shot.specimens, start=1)
        ],
        message=" ".join(_notes(shot, settings, model)),
    )


def _predict(shot: Shot, model: Model) -> dict[Specimen, Prediction]:
    if shot.mm_per_px is None:
        return {}
    whole = [specimen for specimen in shot.specimens if specimen.can_be_staged]
    window = model.card.window
    crops = shot.crops(whole, window) if window else np.empty(0, np.float32)
    predictions = model.predict(crops, [specimen.length_px * shot.mm_per_px for specimen in whole])
    return dict(zip(whole, predictions, strict=True))


def _larva(number: int, specimen: Specimen, prediction: Prediction, mm_per_px: float | None) -> Larva:
    return Larva(
        number=number,
        x_px=round(specimen.x_px, 1),
        y_px=round(specimen.y_px, 1),
        length_px=round(specimen.length_px, 1),
        width_px=round(specimen.width_px, 1),
        area_px=round(specimen.area_px, 1),
        length_mm=mm_per_px and round(specimen.length_px * mm_per_px, 2),
        stage=prediction.stage,
        confidence=prediction.confidence and round(prediction.confidence, 4),
        probabilities={name: round(value, 4) for name, value in prediction.probabilities.items()},
        kind=specimen.kind,
        count=specimen.count,
        flags=(*specimen.flags, prediction.flag) if prediction.flag else specimen.flags,
        outline=specimen.outline,
    )


def _notes(shot: Shot, settings: ShotSettings, model: Model) -> list[str]:
    notes = []
    if shot.mm_per_px is None and shot.specimens:
        notes.append(
            f"The scale is unknown, so larvae are measured in pixels and not staged. {NO_SCALE_REMEDY}"
        )
    if settings.references is not None and shot.references is None:
        notes.append("The cube is reflectance already, so the references were not applied.")
    if model.card.simulated and not shot.cube.simulated:
        notes.append(
            f"Model {model.card.name} was trained on simulated larvae, and is untested on real ones."
        )
    return notes
