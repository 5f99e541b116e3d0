"""Band selection: python -m benchmarks.bands [speed] [planted] [mixing] [verdicts] [--wheat DIR]

With no arguments it runs the first four. DIR holds the public wheat patches (dataset/train/HS).
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import StratifiedKFold

import hsi_lab
from benchmarks.bands_mixing import mixing
from benchmarks.harness import HSI_LAB, best_seconds, heading, machine, row, run
from classifiers.bands.plan import METHODS

GRID_NM = 450 + 4 * np.arange(125)
WHEAT_SEEDS = 5
NULL_STUDIES = 40


def spectra(plant, larvae=200, seed=0):
    """Four stages, ten larvae a tray, with smooth variation between larvae and a tint for each tray."""
    rng = np.random.default_rng(seed)
    trays = np.arange(larvae) // 10
    stages = trays % 4
    waves = np.cos(np.outer(np.arange(4), np.linspace(0, np.pi, len(GRID_NM))))
    smooth = rng.normal(0, 0.01, (larvae, 4)) + rng.normal(0, 0.003, (trays[-1] + 1, 4))[trays]
    values = (
        np.linspace(0.3, 0.6, len(GRID_NM)) + smooth @ waves + rng.normal(0, 0.004, (larvae, len(GRID_NM)))
    )
    plant(values.T, stages, rng)
    return values, stages, trays


def at(band_nm):
    return (band_nm - 450) // 4


def nothing(bands, stages, rng):
    pass


def separately(bands, stages, rng, planted_nm=(602, 810)):
    bands[at(planted_nm[0])] += 0.1 * (stages % 2)
    bands[at(planted_nm[1])] += 0.1 * (stages // 2)


def published(bands, stages, rng):
    separately(bands, stages, rng, (506, 538))


def only_together(bands, stages, rng):
    """Each band is swamped by a variation that the two share. Their difference gives the stage."""
    shared = rng.normal(0, 0.1, len(stages))
    bands[at(658)] = 0.5 + shared
    bands[at(874)] = 0.5 + shared + 0.002 * stages + rng.normal(0, 0.0004, len(stages))


def everywhere(bands, stages, rng):
    """Every band is as good as any other, so no pair is better than 506/538."""
    bands[:] = 0.4 + 0.02 * stages + rng.normal(0, 0.03, bands.shape)
    bands += rng.normal(0, 0.01, (len(bands), len(stages) // 10)).repeat(10, axis=1)


def table(folder, values, stages, trays):
    header = ",".join(map(str, ["label", "group", *GRID_NM]))
    np.savetxt(folder / "table.csv", np.c_[stages, trays, values], "%.6g", ",", header=header, comments="")
    return folder / "table.csv"


def against_scikit_learn(name, values, labels):
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(values, labels))
    for scoring, theirs in (("accuracy", "accuracy"), ("brier", "neg_brier_score")):
        own = hsi_lab.ForwardSelector(5, cv=folds, scoring=scoring)
        peer = SequentialFeatureSelector(
            LinearDiscriminantAnalysis(), n_features_to_select=5, cv=folds, scoring=theirs
        )
        own_s = best_seconds(lambda own=own: own.fit(values, labels))
        peer_s = best_seconds(lambda peer=peer: peer.fit(values, labels), 1)
        same = (own.get_support() == peer.get_support()).all()
        row(f"{name}, {scoring}", f"{own_s * 1000:.1f} ms", f"{peer_s:.1f} s", f"{peer_s / own_s:.0f}×", same)


def forward_heading():
    heading("Forward selection of 5 bands", "hsi-lab", "scikit-learn", "Ratio", "Same picks")


def speed(folder):
    forward_heading()
    against_scikit_learn("200 × 125", *spectra(everywhere)[:2])
    heading("Default run, whole command", "Time", "Memory")
    hsi_lab.simulate(folder / "trays")
    for name in ("20 trays of 10 larvae", "The same, cached"):
        ran = run(*HSI_LAB, "bands", folder / "trays", "--out", folder / "out")
        row(name, f"{ran.seconds:.1f} s", f"{ran.peak_mb:.0f} MB")
    for larvae in (200, 2000, 20_000):
        ran = run(*HSI_LAB, "bands", table(folder, *spectra(separately, larvae)), "--out", folder / "out")
        row(f"Table of {larvae:,} × 125", f"{ran.seconds:.1f} s", f"{ran.peak_mb:.0f} MB")


def planted(folder):
    heading("Planted (chance is 25%)", "Selected", "Accuracy", "506/538", "Shuffled", "Verdict")
    for name, plant in (
        ("602 and 810 nm", separately),
        ("658 and 874 nm, only together", only_together),
        ("506 and 538 nm", published),
        ("Nothing", nothing),
    ):
        study = hsi_lab.select_bands(table(folder, *spectra(plant)), out=folder / "out")
        shares = (f"{study.results[key].accuracy:.1%}" for key in ("selected", "published", "shuffled"))
        row(name, study.selected_nm, *shares, study.verdict)
    heading("Method: both bands found, in 10 data sets", "602 and 810 nm", "658 and 874 nm, only together")
    for name, selector in METHODS.items():
        found = [
            sum(
                GRID_NM[selector(2, scoring="brier").fit(*spectra(plant, seed=seed)).get_support()].tolist()
                == truth
                for seed in range(10)
            )
            for plant, truth in ((separately, [602, 810]), (only_together, [658, 874]))
        ]
        row(name, *found)


def verdicts(folder):
    heading(f"No pair beats 506/538: {NULL_STUDIES} studies", 'Called "better" (nominally 2.5%)', "Mean lead")
    for name, plant in (("All bands alike", everywhere), ("No band informative", nothing)):
        studies = [
            hsi_lab.select_bands(
                table(folder, *spectra(plant, seed=seed)),
                out=folder / "out",
                count=2,
                max_count=2,
                methods="forward",
            )
            for seed in range(NULL_STUDIES)
        ]
        lead = np.mean([study.results["published"].lead.mean for study in studies])
        row(name, sum(study.verdict == "better" for study in studies), f"{100 * lead:+.1f} points")


def wheat(folder, patches):
    for path in patches.glob("*.tif"):
        (folder / "wheat" / path.name.split("_")[0]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / "wheat" / path.name.split("_")[0])
    keys = ("selected", "published", "random", "all", "all_shrunk", "shuffled")
    heading("Wheat, 5 bands", *keys)
    shares = []
    for seed in range(WHEAT_SEEDS):
        study = hsi_lab.select_bands(
            folder / "wheat", out=folder / "out", whole=True, wavelengths="s185", count=5, seed=seed
        )
        shares.append([study.results[key].accuracy for key in keys])
        row(f"Seed {seed}: {study.selected_nm}", *(f"{share:.1%}" for share in shares[-1]))
    row(
        f"Mean; {study.specimens} patches, {study.set_aside}",
        *(f"{share:.1%}" for share in np.mean(shares, axis=0)),
    )
    cells = np.loadtxt(folder / "out" / "spectra.csv", str, delimiter=",", skiprows=1)
    forward_heading()
    against_scikit_learn("Wheat", cells[:, 2:].astype(float), cells[:, 0])


if __name__ == "__main__":
    parts = {"speed": speed, "planted": planted, "mixing": mixing, "verdicts": verdicts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--wheat", type=Path, metavar="DIR")
    given = parser.parse_args()
    machine()
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.parts or ([] if given.wheat else parts):
            parts[part](Path(scratch))
        if given.wheat:
            wheat(Path(scratch), given.wheat)
