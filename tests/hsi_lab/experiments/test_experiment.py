"""`experiment`, with the small network on tiny drawn photos."""

import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import hsi_lab
from acquisition.errors import HsiLabError, UsageError
from classifiers.experiments.plan_files import SHIPPED, read_plan
from classifiers.training import bench
from hsi_lab.experiments.taxonomy import read_taxonomy
from tests.support.manual import blocks
from tests.support.training import trays

torch.set_num_threads(1)
COLOURS = {"Apis_alba": (200, 60, 60), "=Apis $rufa$": (60, 200, 60), "Musca & co": (60, 60, 200)}
TAXONOMY = """species,family,order,group
Apis alba,Apidae,Hymenoptera,bees
=apis $rufa$,apidae,Hymenoptera,bees
Musca & co,Muscidae,Diptera,
"""
PLAN = """
data = "photos"
preset = "whole"
split = { test_share = 0.25, folds = 2 }
networks = { Small = "small", Pair = ["Small", "Small"], KNN = "knn", Length = "length" }
recipe = { network = "Small", window_px = [32, 32], epochs = 4, batch_size = 4, frozen_share = 0 }

[study.rates]
vary.learning_rate = [1e-9, 0.003]
"""


def photos(folder="photos", per_class=8):
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        Path(folder, name).mkdir(parents=True)
        for number in range(per_class):
            picture = rng.normal(128, 12, (48, 48, 3))
            picture[8:40, 8:40] = rng.normal(colour, 12, (32, 32, 3))
            Image.fromarray(picture.clip(0, 255).astype("u1")).save(Path(folder, name, f"{number}.png"))


def plan(extra="", text=PLAN):
    if not Path("photos").exists():
        photos()
    Path("plan.toml").write_text(text + extra, encoding="utf-8")
    return "plan.toml"


def exhibit(name, out="experiment"):
    with Path(out, "exhibits", f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def without_times(out):
    return [{key: row[key] for key in row if not key.endswith("_s")} for row in exhibit("trainings", out)]


@pytest.fixture
def fits(monkeypatch):
    """The training and watched sets of each training, without those that only time a network."""
    seen, fit = [], bench.fit

    def recorded(start, data, validation_set, **options):
        if validation_set is not None:
            seen.append((data, validation_set))
        return fit(start, data, validation_set, **options)

    monkeypatch.setattr(bench, "fit", recorded)
    return seen


def test_the_winner_is_deployed_and_a_second_run_trains_nothing(cli, fits):
    extra = '[study.pair]\nstart_from = "rates"\nvary.network = ["Pair", "KNN", "Length"]\n'
    ran = cli("experiment", plan(extra), "--set", "winner=Pair")
    assert ran.stderr.splitlines()[0] == "Length is left out: whole pictures have no lengths."
    assert re.search(r"^8 trainings to do: .*\d+ s\.$", ran.stderr, re.MULTILINE)
    assert [row["accuracy"] for row in exhibit("2-1-table-1")] == ["1", "1"]
    card = hsi_lab.load_model("experiment/model").card
    assert (card.architecture, card.training["learning_rate"], len(fits)) == ("small+small", 0.003, 6)
    [shot] = hsi_lab.score("photos/Apis_alba/0.png", model="experiment/model").shots
    probabilities = shot.larvae[0].probabilities
    assert max(probabilities, key=probabilities.get) == "Apis_alba"

    written = Path("experiment/model/model.json").stat().st_mtime_ns
    assert "Nothing left to train" in cli("experiment", "plan.toml", "--set", "winner=Pair").stderr
    assert (len(fits), Path("experiment/model/model.json").stat().st_mtime_ns) == (6, written)
    cli("experiment", "plan.toml", "--study", "rates", "--no-deploy")
    assert not Path("experiment/exhibits/2-1-table-1.csv").exists()


def test_a_killed_run_resumes_to_the_same_results(fits):
    extra = "[study.search]\nsearch = { trials = 3, ranges.learning_rate = [1e-4, 1e-2] }\n"

    def kill(task, step, _steps):
        if task.startswith("search") and (len(fits), step) == (6, 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hsi_lab.experiment(plan(extra), out="killed", deploy=False, progress=kill)
    resumed = hsi_lab.experiment("plan.toml", out="killed", deploy=False)
    assert (resumed.estimate.trainings, len(fits)) == (2, 8)
    hsi_lab.experiment("plan.toml", out="unbroken", deploy=False)
    assert without_times("killed") == without_times("unbroken")


def test_other_data_or_another_seed_is_trained_again():
    def left(**options):
        return hsi_lab.experiment(
            "plan.toml", out="out", deploy=False, estimate_only=True, **options
        ).estimate

    hsi_lab.experiment(plan(), out="out", deploy=False)
    assert (left().trainings, left(seed=1).trainings, left(changes={"recipe.epochs": 5}).trainings) == (
        0,
        4,
        4,
    )
    assert left(changes={"recipe.epochs": 400}).longest_s > 10 * left(seed=1).longest_s
    Image.open("photos/Apis_alba/0.png").rotate(90).save("photos/Apis_alba/0.png")
    assert left().trainings == 4


def test_only_the_leak_puts_a_specimen_on_both_sides(fits):
    changes = {
        "split.leak_copies": 3,
        "study.rates.vary.learning_rate": [0.003],
        "recipe.augmentation": "none",
    }
    findings = hsi_lab.experiment(plan(), out="experiment", show_leak=True, deploy=False, changes=changes)

    def shared(data, validation_set):
        return {each.tobytes() for each in data.crops} & {each.tobytes() for each in validation_set.crops}

    assert [bool(shared(*each)) for each in fits] == [False, False, True, True]
    tested = set(findings.winner.outcomes[0].test.shots)
    assert [tested & {*data.shots, *validation_set.shots} for data, validation_set in fits[:2]] == [
        set(),
        set(),
    ]
    assert [row["split"][:7] for row in exhibit("leak")] == ["Split b", "Augment"]


def test_a_class_that_is_left_out_is_never_taught(fits):
    extra = '[study.unknown]\nstart_from = "rates"\nleave_one_class_out = true\n'
    hsi_lab.experiment(plan(extra), out="experiment", deploy=False)
    taught = [{Path(file).parent.name for side in each for file in side.files} for each in fits[4:]]
    assert sorted(name for names in taught for name in set(COLOURS) - names) == sorted([*COLOURS] * 2)
    areas = {row["rule"]: float(row["auc"]) for row in exhibit("2-1-unknown-1")}
    assert list(areas) == ["Paper's rule", "Plain threshold", "Feature distance"]
    assert areas["Feature distance"] > 0.8


def test_a_diverged_variant_is_a_result():
    changes = {"study.rates.vary.learning_rate": [1e30, 0.003], "recipe.optimiser": "sgd"}
    findings = hsi_lab.experiment(plan(), out="experiment", deploy=False, changes=changes)
    assert findings.winner.variant.name == "learning_rate 0.003"
    assert "diverged" in findings.report.read_text(encoding="utf-8")


def test_a_cluster_gives_the_same_results(cluster, fits):
    hsi_lab.experiment(plan(), out="spread", deploy=False, scheduler=cluster[0])
    assert fits == []
    hsi_lab.experiment("plan.toml", out="here", deploy=False)
    assert without_times("spread") == without_times("here")


def tiny(name):
    """Changes that keep every study and exhibit of a shipped plan, with one or two values of each setting."""
    shipped = read_plan(SHIPPED[name], {})
    changes = {"recipe.window_px": [32, 32], "recipe.epochs": 1, "recipe.copies_per_epoch": 1}
    changes |= {"split.folds": min(shipped.split.folds, 2), "recipe.whole": True}
    changes |= {
        f"instead.{key}": "small" for key, given in shipped.networks.items() if isinstance(given, str)
    }
    for key, study in shipped.study.items():
        changes |= {f"study.{key}.recipe.epochs": 1}
        changes |= {f"study.{key}.vary.{factor}": values[-2:] for factor, values in study.vary.items()}
        if study.search:
            changes |= {f"study.{key}.search.trials": 2, f"study.{key}.search.ranges.epochs": [1, 2]}
    return changes


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("bagworm", ["Tables 5 and 6", "Table 7", "Beside the best"]),
        ("bark-beetles", ["Figures 4 to 6", "Figure 3", "F1 over the folds", "Figure 7"]),
        (
            "ainsectid",
            ["Table 1", "Table 2", *(f"Figure {n}" for n in (8, 9, 10, 11, 13)), "Within bees: F(1"],
        ),
        ("dhdcnet", ["(Table 4): family", "(Table 4): species", "Figure 6", "DHDCNet†"]),
        ("bau-insect", ["Table 1", "Figures 2 to 4", "CPU latency"]),
    ],
)
def test_each_shipped_plan_gives_its_papers_tables_and_figures(name, titles):
    photos(per_class=12)
    Path("taxonomy.csv").write_text(TAXONOMY)
    findings = hsi_lab.experiment(
        name, out="experiment", data="photos", taxonomy="taxonomy.csv", changes=tiny(name), deploy=False
    )
    report = findings.report.read_text(encoding="utf-8")
    assert [
        title for title in [*titles, "is replaced by small", "Musca &amp; co"] if title not in report
    ] == []
    links = re.findall(r'href="([^"]+)"', report)
    assert [link for link in links if not Path("experiment", link).stat().st_size] == []
    assert "'=Apis $rufa$" in [row["class"] for row in exhibit("specimens")]


def test_a_level_of_the_taxonomy_can_be_deployed():
    Path("taxonomy.csv").write_text(TAXONOMY)
    text = PLAN.replace("vary.learning_rate = [1e-9, 0.003]", 'vary.level = ["family", "species"]')
    options = {"out": "out", "taxonomy": "taxonomy.csv"}
    assert hsi_lab.experiment(plan(text=text), deploy=False, **options).winner.variant.name == "species"
    findings = hsi_lab.experiment("plan.toml", changes={"winner": "family"}, **options)
    assert [name.lower() for name in hsi_lab.load_model(findings.model).card.classes] == [
        "apidae",
        "muscidae",
    ]


def test_the_manuals_commands(cli):
    Path("mine.toml").write_text(blocks("plans.md", "toml")[0])
    hsi_lab.simulate("trays", trays=16, larvae=4)
    for line in blocks("plans.md", "sh")[0].splitlines():
        cli(*shlex.split(line, comments=True)[1:])
    assert Path("copy.toml").read_bytes() == SHIPPED["bagworm"].read_bytes()
    assert "<b>simulated</b>" in Path("experiment/report.html").read_text(encoding="utf-8")
    lengths = exhibit("2-1-table-1")[-1]
    assert (lengths["architecture"], float(lengths["accuracy"]) > 0.6) == ("length", True)
    assert json.loads(Path("experiment/experiment.json").read_text())["winner"]["recipe"]["epochs"] == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("sed=1", "plan.toml: there is no key 'sed'. Did you mean 'seed'?"),
        ("recipe.epoch=3", "plan.toml, recipe: there is no setting 'epoch'. Did you mean 'epochs'?"),
        ("recipe.epochs=many", "epochs is 'many'. Input should be a valid integer"),
        ("study.rates.vary.optimizer=[adam]", "study.rates.vary: there is no setting 'optimizer'"),
        ("study.rates.vary.optimiser=[adam, lion]", "optimiser is 'lion'. Input should be 'sgd', 'sgdm'"),
        ("study.rate.title=x", "there is no study 'rate'"),
        ("study.rates.start_from=rates", "there is no earlier study 'rates'"),
        ("study.rates.vary.window_px=[[32,32],[64,64]]", "Set it under [recipe]"),
        ("study.rates.vary.dropout=[0.5,2]", "dropout is 2.0"),
        ('study.rates.show=[{kind="bars",x="rate"}]', "there is no varied setting 'rate'"),
        ('study.rates.show=[{kind="table",columns=["f2"]}]', "there is no measure 'f2'"),
        ("split.fold=3", "split: there is no key 'fold'. Did you mean 'folds'?"),
        ("augmentations.mine.rotate=3", "augmentations.mine: there is no key 'rotate'"),
        ("augmentations.mine.zoom=3", "zoom is 3.0"),
        ("recipe.network=Smal", "Did you mean 'Small'?"),
        ("instead.Small=resnett18", "Did you mean resnet18"),
        ("winner=Big", "there is no variant 'Big'"),
        ("seed", "Give KEY=VALUE"),
    ],
)
def test_a_mistake_in_a_plan_is_named_before_any_training(change, message, cli, fits):
    [line] = cli("experiment", plan(), "--set", change, status=2).stderr.splitlines()
    assert message in line
    assert (fits, Path("experiment").exists()) == ([], False)


def test_missing_weights_stop_a_plan_before_any_training_unless_it_asks_for_none(fits, monkeypatch):
    def offline(*_arguments, **_options):
        raise OSError("no network")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    changes = {"networks.Big": "test_resnet.r160_in1k", "study.last.recipe.network": "Big"}
    plan("[study.last]\n")
    with pytest.raises(HsiLabError, match=r"--weights\. Or give --set instead\.Big=random"):
        hsi_lab.experiment("plan.toml", out="out", changes=changes)
    assert fits == []
    findings = hsi_lab.experiment(
        "plan.toml", out="out", changes=changes | {"instead.Big": "random"}, deploy=False
    )
    report = findings.report.read_text(encoding="utf-8")
    assert ("Big starts from random weights" in report, "Big†" in report) == (True, True)


def test_a_model_that_no_experiment_made_is_not_replaced():
    Path("model").mkdir()
    with pytest.raises(HsiLabError, match="not a file that hsi-lab wrote"):
        hsi_lab.experiment(plan(), out=".")


def test_a_plan_that_cannot_be_read_gets_a_message():
    with pytest.raises(UsageError, match="ainsectid, bagworm, bark-beetles"):
        hsi_lab.experiment("bagworms", out="out")
    with pytest.raises(UsageError, match="--data"):
        hsi_lab.experiment("bagworm", out="out")
    with pytest.raises(HsiLabError, match=r"line 1.*Windows path"):
        hsi_lab.experiment(plan(text=r'data = "C:\Users"'), out="out")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("species,family\nA a,F\n", "no row for B_b"),
        ("species,order\nA a,O\nB b,O\n", "no column 'family'"),
        ("species,family\nA a,F\nB b,\n", "row 3 gives no family of B_b"),
        ("species,family\nA a,F\nB b,G\nb b,F\n", "row 4 gives a second family of B_b"),
    ],
)
def test_a_faulty_taxonomy_is_named(text, cause):
    Path("taxonomy.csv").write_text(text)
    with pytest.raises(HsiLabError, match=cause):
        read_taxonomy(Path("taxonomy.csv"), ["A_a", "B_b"], ["family", "species"])


def test_a_taxonomy_is_read_as_people_save_it():
    Path("taxonomy.csv").write_text(
        "Bees\n\nClass;Family;Species;Look-alikes\nInsecta;F;b B;\n;;;\nInsecta;f ;A a;x\n"
    )
    taxonomy = read_taxonomy(Path("taxonomy.csv"), ["A_a", "B_b"], ["family", "species"])
    assert (taxonomy.levels, taxonomy.groups) == ({"family": ("f", "f")}, ("x", ""))


def test_findings_give_a_dataframe_show_themselves_and_spare_the_users_files():
    Path("experiment/exhibits").mkdir(parents=True)
    Path("experiment/exhibits/trainings.csv").write_text("mine")
    with pytest.raises(HsiLabError, match=r"trainings\.csv is not a file that hsi-lab wrote"):
        hsi_lab.experiment(plan(), out="experiment", deploy=False)
    assert Path("experiment/exhibits/trainings.csv").read_text() == "mine"
    findings = hsi_lab.experiment("plan.toml", out="experiment", deploy=False, overwrite=True)
    written = pd.read_csv("experiment/exhibits/trainings.csv")
    pd.testing.assert_frame_equal(findings.to_dataframe(), written, check_dtype=False)
    assert "Winner: learning_rate 0.003" in findings._repr_html_()


def test_the_species_gives_the_bands_and_the_published_lengths():
    stages = '[[stages]]\nname = "small"\nlength_mm = 4.6\n[[stages]]\nname = "large"\nlength_mm = 11.3\n'
    Path("pest.toml").write_text(f'name = "Pest"\nbands_nm = [538]\n{stages}')
    trays("trays", per_class=4, classes=("small", "large"))
    text = """
        data = "trays"
        networks = { Small = "small", Published = "length.published" }
        recipe = { epochs = 1, window_px = [32, 32] }
        study.rivals.vary.network = ["Small", "Published"]
    """
    Path("plan.toml").write_text(text)
    findings = hsi_lab.experiment("plan.toml", out="experiment", species="pest.toml", deploy=False)
    assert findings.winner.variant.recipe.bands_nm == (538,)
    assert findings.studies["rivals"][1].mean("accuracy") == 1
