import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from acquisition.errors import HsiLabError, UsageError
from classifiers.card import ModelCard
from classifiers.species import Species, class_name, default_species, load_species, shipped_species
from hsi_lab.pipeline.classify import ModelChoice

LEAST = """name = "Giant case-bearer"
threshold = 4
[[stages]]
name = "L3"
length_mm = 13.8
[[stages]]
name = "L4"
length_mm = 17.7
"""


def written(text=LEAST):
    Path("pest.toml").write_text(text, encoding="utf-8-sig")
    return load_species("pest.toml")


def test_the_least_file_stages_by_its_own_lengths():
    rule = hsi_lab.load_model("length", written())
    stages = [each.stage for each in rule.predict(np.empty(0), [5, 13, 15.7, 15.8, 22, 30])]
    assert stages == ["unknown", "L3", "L3", "L4", "L4", "unknown"]
    assert rule.card.digest != hsi_lab.load_model("length", written(LEAST.replace("17.7", "18"))).card.digest
    assert hsi_lab.load_model("length", "metisa-plana").card.digest == "length"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("17.7", "12", "out of order.*L4"),
        ('"L4"', '"l3"', "'l3' is repeated"),
        ('"L4"', '"L4"\naliases = ["L 3"]', "'L 3' is repeated"),
        ("threshold", "treshold", "'treshold' is unknown .is it 'threshold'"),
        ("length_mm = 17.7", "length = 17.7", "'length' in stage L4 is unknown"),
        ("= 4", '= "4"', "threshold is '4'"),
        ("= 4", "= nan", "threshold is nan"),
        ("13.8", "13.8\ndays = [14, 10]", "days in stage L3"),
        ("13.8", '13.8\n[[stages]]\nname = "between"', "between needs a length_mm"),
        ('"L4"', '"Unknown"', "cannot name a stage"),
        ('name = "Giant case-bearer"', "", "'name' is missing"),
        ("= 4", '= 4\nestimates = ["colour"]', "'colour' in estimates"),
        ("13.8", "13,8", "line 5"),
    ],
)
def test_a_wrong_file_is_refused_by_name(old, new, named):
    with pytest.raises(HsiLabError, match=f"pest.toml.*{named}"):
        written(LEAST.replace(old, new))


def test_an_unknown_name_lists_the_shipped_species():
    with pytest.raises(UsageError, match="Mahasena corbetti, Metisa plana, Pteroma pendula"):
        load_species("Metisa planna")


def test_stage_names_as_people_write_them():
    metisa = default_species()
    spellings = ["S3", " s3", "L3", "instar 3", "Instar_3", "3rd instar", "Stage-3", "3", "S03"]
    assert set(map(metisa.stage_name, spellings)) == {"S3"}
    assert {metisa.stage_name(text) for text in ("S8", "S1-2", "S1+S2", "pupa", "", "S0")} == {None}
    assert written().stage_index("instar 4") == 1
    assert metisa.stages_beyond(["S2", "S5"]) == (("S1",), ("S6", "S7"))


def test_labels_of_a_mixed_infestation_have_one_spelling():
    candidates = [default_species(), *shipped_species()]
    labels = ["metisa_plana_l2", "pteroma-pendula/S2", "Mahasena", "isopod "]
    names = ["S2", "Pteroma pendula S2", "Mahasena corbetti", "isopod"]
    assert [class_name(label, candidates) for label in labels] == names


@pytest.mark.parametrize("species", shipped_species(), ids=lambda species: species.name)
def test_a_shipped_species_is_sourced_and_survives_json(species):
    content = json.loads(json.dumps(species.to_dict()))
    assert Species.from_dict(content) == species
    keys = set(content).union(*content.get("stages", []))
    words = {"name", "aliases", "common_name", "sampling_unit", "estimates", "sources"}
    assert keys - words <= set(species.sources)
    card = replace(hsi_lab.load_model("length").card, species=species, other_species=(written(),))
    assert ModelCard.from_json(card.to_json()) == card


def test_a_model_of_another_species_is_never_the_default():
    starter = hsi_lab.load_model("starter")
    assert ModelChoice(None, starter).choose(simulated=True, photo=False) is starter
    chosen = ModelChoice(None, starter, species=written()).choose(simulated=True, photo=False)
    assert chosen.card.classes == ("L3", "L4")
