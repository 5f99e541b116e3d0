"""The shipped training recipes, and the choice among them."""

from dataclasses import replace
from typing import Any

from acquisition.errors import UsageError
from classifiers.recipe import RANDOM, Augmentation, Recipe

_FINE_TUNING_SETTINGS = {"epochs", "batch_size", "learning_rate"}

PRESETS = {
    "fast": Recipe(
        preset="fast",
        window_px=(96, 48),
        aligned=True,
        enlargement=0.85,
        augmentation=Augmentation(
            rotation_deg=4,
            shift=(0.02, 0.04),
            flip=(True, True),
            tone=0.3,
            blur_px=1.8,
            grain=0.02,
            zoom=0.08,
            stretch=0.12,
            shear=0.15,
        ),
        decoys=0.24,
        frozen_share=0.12,  # of DenseNet121, the stem and the first dense block
        crops_in_all=2800,
        copies_per_epoch=1,
        epochs=None,
        batch_size=25,
        learning_rate=0.007,
        one_cycle=True,
        weight_decay=5e-4,
        label_smoothing=0.02,
        held_out_share=0.25,
        refit_share=1.0,
    ),
    # Mohd Johari et al. 2023, sections 2.3 and 2.6.
    "paper": Recipe(
        preset="paper",
        window_px=(224, 224),
        aligned=False,
        augmentation=Augmentation(
            brightness=0.5,
            contrast=0.5,
            rotation_deg=180,
            rotation_step_deg=45,
            shift=(0.0, 0.1),
            flip=(True, True),
        ),
        copies_per_epoch=45,
        epochs=100,
        batch_size=50,
        learning_rate=0.001,
        one_cycle=False,
        patience=5,
        held_out_share=0.3,
    ),
    "whole": Recipe(
        preset="whole",
        whole=True,
        window_px=(320, 320),  # `train` gives this area the shape of the pictures
        aligned=False,
        augmentation=Augmentation(
            brightness=0.2, contrast=0.2, colour=0.2, rotation_deg=10, flip=(True, True), crop=0.15
        ),
        copies_per_epoch=1,
        epochs=None,
        crops_in_all=2400,
        batch_size=12,
        optimiser="adamw",
        learning_rate=3e-4,
        one_cycle=True,
        weight_decay=0.01,
        label_smoothing=0.02,
        frozen_share=0.33,
        held_out_share=0.2,
    ),
}
PRESETS["frozen"] = replace(
    PRESETS["whole"],
    preset="frozen",
    architecture="densenet121.tv_in1k+vit_small_patch14_dinov2.lvd142m",
    fine_tune=False,
    augmentation=Augmentation(),
)


def choose_recipe(preset: str | None, **settings: Any) -> Recipe:
    """Return a preset with some of its settings changed.

    Parameters
    ----------
    preset
        By default ``"fast"`` for trays. For whole pictures it is ``"frozen"``, or ``"whole"`` if the
        settings ask for fine-tuning.
    **settings
        Fields of `Recipe`. One that is None keeps the preset's value.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    asks_for_fine_tuning = _starts_at_random(given) or not _FINE_TUNING_SETTINGS.isdisjoint(given)
    if preset is None and given.get("whole"):
        preset = "whole" if asks_for_fine_tuning else "frozen"
    if (preset := preset or "fast") not in PRESETS:
        raise UsageError(f"--preset is {preset}. Give {' or '.join(PRESETS)}.")
    recipe = replace(PRESETS[preset], **given)
    if not recipe.fine_tune and asks_for_fine_tuning:
        raise UsageError(
            f"--preset {preset} leaves a pretrained network as it is. For --epochs, --batch-size, "
            "--learning-rate or random weights, give --preset whole."
        )
    if _starts_at_random(given):
        recipe = replace(recipe, frozen_share=0)
    if recipe.weights and "architecture" not in given:
        # A bench with no network uses the members that it has weights for. One file is the first one's.
        members = filter(recipe.weights_file, recipe.members) if recipe.weights.is_dir() else ()
        recipe = replace(recipe, architecture="+".join(members) or recipe.members[0])
    return recipe


def _starts_at_random(settings: dict[str, Any]) -> bool:
    members = [name.strip() for name in settings.get("architecture", "").split("+")]
    return any(name == "small" or name.endswith(f".{RANDOM}") for name in members)
