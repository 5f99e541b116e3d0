from pathlib import Path

import numpy as np
import pandas
import pytest
import scipy.stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import hsi_lab
from classifiers.instars import dyar_test, find_instars
from hsi_lab import HsiLabError
from hsi_lab.learning.species_fit import fit_species
from tests.support.makers import write_tray
from tests.support.real_data import real_data


def sizes_of(means_mm, each=80, spread=0.05):
    labels = np.repeat(np.arange(len(means_mm)), each)
    return np.random.default_rng(0).lognormal(np.log(means_mm)[labels], spread), labels


def write_table(names=("I", "II", "III"), means_mm=(2, 2.8, 3.92), heading="Instar;Lebar"):
    rows = [
        f"{names[label]};{size:.3f}".replace(".", ",")
        for size, label in zip(*sizes_of(means_mm), strict=True)
    ]
    Path("sizes.csv").write_text("\n".join([heading, *rows[::-1]]))
    return "sizes.csv"


def test_a_labelled_table_gives_a_file_that_stages_by_its_sizes():
    result = fit_species(write_table(), out="moth.toml", threshold=3)
    species = hsi_lab.load_species("moth.toml")
    assert (species, species.name, species.threshold) == (result.species, "moth", 3)
    assert species.lengths_mm == pytest.approx({"I": 2, "II": 2.8, "III": 3.92}, rel=0.02)
    assert (result.accuracy > 0.98, result.dyar.holds) == (True, True)
    assert result.dyar.ratio == pytest.approx(1.4, abs=0.02)
    rule = hsi_lab.load_model("length", species)
    assert [each.stage for each in rule.predict(np.empty(0), [1.4, 2.7, 5])] == ["I", "II", "III"]
    assert np.loadtxt("moth-sizes.csv", delimiter=",", skiprows=1)[:, 2:].sum(axis=0).tolist() == [80] * 3
    assert "<svg" in result.histogram.read_text(encoding="utf-8")


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("step_mm", [0.001, 0.1])
def test_a_mixture_finds_the_instars_even_in_rounded_sizes(count, step_mm):
    sizes_mm, labels = sizes_of(2 * 1.35 ** np.arange(count))
    assert (find_instars(step_mm * np.rint(sizes_mm / step_mm)) == labels).mean() > 0.98


def test_a_missing_instar_breaks_dyars_rule():
    sizes_mm, labels = sizes_of([2, 2.8, 5.49])
    assert dyar_test(sizes_mm, labels, np.arange(240).astype(str)).holds is False


def test_dyars_p_value_is_that_of_the_contrast_and_counts_each_larva_once():
    sizes_mm, labels = sizes_of([2, 2.8, 3.96])
    logs, larvae = np.log(sizes_mm).reshape(3, -1), np.arange(240).astype(str)
    t = logs.mean(axis=1) @ (1, -2, 1) / np.sqrt(logs.var(axis=1, ddof=1).mean() * 6 / 80)
    thrice = dyar_test(*(np.tile(each, 3) for each in (sizes_mm, labels, larvae)))
    assert thrice.p_value == pytest.approx(2 * scipy.stats.t.sf(abs(t), 237))


def test_a_workspaces_labels_update_its_species_and_keep_the_rest():
    hsi_lab.score([write_tray(f"{seed}.hdr", (4.1, 4.3, 6.4, 6.6), seed=seed) for seed in range(3)])
    with hsi_lab.Workspace() as workspace:
        for shot in "012":
            workspace.corrections.confirm(shot, [1, 2, 3, 4])
    species = fit_species("hsi-workspace", out="ours.toml").species
    assert (species.name, species.threshold, len(species.stages)) == ("Metisa plana", 10, 7)
    assert species.lengths_mm == pytest.approx({"S2": 4.2, "S3": 6.5, "S4": 9.5, "S5": 11.3}, abs=0.25)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ({"names": ("L2", "L1", "L3")}, {}, "out of order"),
        ({}, {"size": "width"}, "'width'"),
        ({}, {"group": "larva"}, "no column 'larva'"),
        ({}, {"species": "Metisa plana"}, "which Metisa plana lacks"),
        ({}, {"species": "Metisa plana", "labels": False}, "shows 3 instars"),
        ({"means_mm": (2, 3, 2000)}, {}, "row 2: a size of"),
    ],
)
def test_unusable_sizes_are_named_and_nothing_is_written(table, options, cause):
    with pytest.raises(HsiLabError, match=cause):
        fit_species(write_table(**table), out="moth.toml", **options)
    assert not Path("moth.toml").exists()


def test_real_head_widths_are_staged_as_well_as_by_scikit_learn_and_sorted_without_labels():
    table = real_data("head-widths/sciodrepoides_delka_r.csv")
    columns = {"size": "delka", "stage": "instar", "group": "jedinec"}
    frame = pandas.read_csv(table, sep=";", encoding_errors="replace").dropna(subset=list(columns.values()))
    rivals = (
        LinearDiscriminantAnalysis(),
        GaussianNB(),
        KNeighborsClassifier(25),
        DecisionTreeClassifier(max_depth=2),
    )
    best = max(
        cross_val_score(each, frame[["delka"]], frame.instar, groups=frame.jedinec, cv=GroupKFold(5)).mean()
        for each in rivals
    )
    assert fit_species(table, out="labelled.toml", **columns).accuracy > best - 0.003
    found = fit_species(table, out="found.toml", labels=False, **columns).species
    assert list(found.lengths_mm.values()) == pytest.approx([0.329, 0.421, 0.522], abs=0.005)
