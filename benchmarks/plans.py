"""Run each shipped plan at a reduced size, deploy its winner and score with it.

    python -m benchmarks.plans PHOTOS [PLAN...] [--out DIR] [--estimate]

PHOTOS holds the public Oxythyrea photos, a folder per species. The manual states the sizes.
"""

import argparse
import json
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import hsi_lab
from benchmarks.harness import HSI_LAB, heading, machine, row, run
from classifiers.presets import PRESETS
from hsi_lab.learning.dataset import read_training_set
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings

PHOTOS_PER_SPECIES = 20
SMALL_PHOTOS = ["recipe.window_px=[96,96]", "split.test_share=0.25", "split.validation_share=0.25"]
TWO_RATES = "vary.learning_rate=[1e-3,1e-2]"
REDUCED = {
    "bagworm": [
        "recipe.window_px=[96,32]", "recipe.aligned=true", "recipe.augmentation=aligned",
        "augmentations.aligned={brightness=0.5,contrast=0.5,shift=[0,0.1],flip=[true,true]}",
        "recipe.copies_per_epoch=2", "split.leak_copies=2", "recipe.epochs=2", "recipe.batch_size=16",
        "study.baselines.recipe.epochs=20", "show_leak=true",
        "instead.ResNet50=resnet50.a1_in1k", "instead.ResNet152=random",
    ],
    "bark-beetles": [
        "recipe.window_px=[64,64]", "instead.MaxViT=maxvit_rmlp_pico_rw_256.random", "split.folds=2",
        "study.search.search.trials=6", "study.search.search.ranges.epochs=[3,6]",
        "study.search.search.choices.batch_size=[8,16]",
        "study.search.search.ranges.learning_rate=[1e-4,3e-3]",
    ],
    "ainsectid": [
        *SMALL_PHOTOS, "recipe.epochs=2", "recipe.batch_size=8", "recipe.learning_rate=0.01",
        "instead.GoogLeNet=random", "instead.ResNet50=resnet50.a1_in1k", "instead.ResNet101=random",
        "study.optimisers.vary.learning_rate=[1e-2]",
        f"study.rates.{TWO_RATES}", "study.rates.vary.batch_size=[8,16]",
        "study.unfreezing.recipe.epochs=4", f"study.unfreezing.{TWO_RATES}",
        "study.unfreezing.vary.batch_size=[8]",
        "study.regularisation.vary.dropout=[0.2,0.5]", "study.regularisation.vary.weight_decay=[1e-4,1e-2]",
    ],
    "dhdcnet": [
        *SMALL_PHOTOS, "recipe.epochs=2", "recipe.copies_per_epoch=1", "recipe.batch_size=8",
        "instead.VGG19=vgg16.tv_in1k", "instead.ResNet152=resnet50.a1_in1k", "instead.Xception=random",
        "winner=species, DHDCNet",
    ],
    "bau-insect": [
        *SMALL_PHOTOS, "recipe.epochs=1", "recipe.batch_size=8", "recipe.learning_rate=1e-3",
        "instead.ResNet101V2=resnet50.a1_in1k", "instead.EfficientNet-B1=random",
    ],
}  # fmt: skip


def make_data(photos, folder):
    """Simulated trays; some of the photos; and those with a simulated moth, for a second order and family."""
    hsi_lab.simulate(folder / "trays", trays=24, larvae=6)
    taxonomy = ["species,family,order", "simulated bagworm,Psychidae,Lepidoptera"]
    for species in sorted(path for path in photos.iterdir() if path.is_dir()):
        files = sorted(species.iterdir())
        (folder / "beetles" / species.name).mkdir(parents=True)
        for index in np.random.default_rng(0).permutation(len(files))[:PHOTOS_PER_SPECIES]:
            shutil.copy(files[index], folder / "beetles" / species.name)
        taxonomy.append(f"{species.name},Scarabaeidae,Coleoptera")
    (folder / "taxonomy.csv").write_text("\n".join(taxonomy))
    moths = shutil.copytree(folder / "beetles", folder / "two orders") / "simulated bagworm"
    moths.mkdir()
    crops = read_training_set(LabelledSource(folder / "trays", Settings()), PRESETS["paper"])[
        0
    ].larvae.centres(224, 224)
    for number, crop in enumerate(crops[-PHOTOS_PER_SPECIES:]):
        Image.fromarray((200 * crop[0]).clip(0, 255).astype("u1")).convert("RGB").save(
            moths / f"{number}.png"
        )


def measure(name, folder, estimate_only):
    data = folder / {"bagworm": "trays", "bark-beetles": "trays", "dhdcnet": "two orders"}.get(
        name, "beetles"
    )
    command = [*HSI_LAB, "experiment", name, "--data", data, "--out", folder / name]
    command += [part for change in REDUCED[name] for part in ("--set", change)]
    if name == "dhdcnet":
        command += ["--taxonomy", folder / "taxonomy.csv"]
    if estimate_only:
        return row(name, *expected(run(*command, "--estimate").stdout))
    ran = run(*command)
    winner = json.loads((folder / name / "experiment.json").read_text())["winner"]
    shot = min(path for path in data.glob("*/*") if path.suffix in (".hdr", ".png"))
    [scored] = hsi_lab.score(shot, model=folder / name / "model", workspace=folder / f"{name} scores").shots
    assert scored.larvae
    return row(
        name,
        *expected(ran.stderr),
        f"{ran.seconds:.0f} s",
        f"{ran.peak_mb / 1024:.1f} GB",
        f"{run(*command).seconds:.0f} s",
        winner["name"],
        f"{winner['accuracy']:.1%}",
    )


def expected(printed):
    found = re.search(r"([\d,]+) trainings? to do: (.*)\.", printed)
    return found.groups() if found else (0, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("plans", nargs="*", default=list(REDUCED))
    parser.add_argument("--out", type=Path, help="keep the data and the reports here")
    parser.add_argument("--estimate", action="store_true", help="only load and time the networks")
    arguments = parser.parse_args()
    machine()
    measured = ("Took", "Memory", "Run again", "Deployed", "Its test accuracy")
    heading("Plan", "Trainings", "Estimate", *(() if arguments.estimate else measured))
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.out or Path(temporary)
        if not (folder / "trays").exists():
            make_data(arguments.photos, folder)
        for name in arguments.plans:
            measure(name, folder, arguments.estimate)


if __name__ == "__main__":
    main()
