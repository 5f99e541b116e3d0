"""Damaged workspaces and models, and `doctor`."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hsi_lab
from acquisition.errors import HsiLabError
from acquisition.extras import install_line
from hsi_lab.tools import doctor
from tests.support.make_stored import STORED
from tests.support.makers import write_tray

PRESENT = max(STORED.glob("workspace*"))
DATABASE = Path("hsi-workspace/workspace.sqlite")
WHOLE = (PRESENT / "workspace" / DATABASE.name).read_bytes()
[MODEL] = (PRESENT / "workspace/models").iterdir()
CARD = json.loads((MODEL / "model.json").read_text(encoding="utf-8"))
ODD_VALUES = [
    None,
    "x",
    "",
    3,
    -1,
    1.5,
    True,
    [],
    ["a", "a", "b", "c"],
    [1, 2, 3, 4],
    {},
    float("nan"),
    10**400,
]


@pytest.fixture(autouse=True)
def _workspace(_in_an_empty_folder):
    shutil.copytree(PRESENT / "workspace", "hsi-workspace")


def change(statement):
    with closing(sqlite3.connect(DATABASE)) as database, database:
        database.execute(statement)


@settings(max_examples=100)
@given(
    st.sampled_from([at for at, byte in enumerate(WHOLE) if byte][::7]), st.binary(min_size=1, max_size=64)
)
def test_only_our_own_error_escapes_a_database_with_changed_bytes(at, noise):
    DATABASE.write_bytes((WHOLE[:at] + noise + WHOLE[at + len(noise) :])[: len(WHOLE)])
    with suppress(HsiLabError), hsi_lab.Workspace() as workspace:
        list(workspace.shots), workspace.calibrations.all(), workspace.models.all()
        workspace.fronds.empty(), workspace.fronds.treatments(), workspace.corrections.log()


@pytest.mark.parametrize(
    "damage",
    [
        lambda: DATABASE.write_bytes(b""),
        lambda: DATABASE.write_bytes(WHOLE[: len(WHOLE) // 2]),
        lambda: change("UPDATE corrections SET edits = substr(edits, 9)"),
        lambda: change("UPDATE models SET card = x'ff'"),
        lambda: change("DROP TABLE larvae"),
    ],
    ids=["emptied", "cut short", "a correction", "a model", "a table"],
)
def test_a_damaged_database_is_named_and_the_tables_are_left_as_they_were(cli, damage):
    hsi_lab.export()
    tables = {path: path.read_bytes() for path in DATABASE.parent.glob("*.csv")}
    damage()
    assert "workspace.sqlite is damaged" in cli("export", status=1).stderr
    assert [path.read_bytes() == content for path, content in tables.items()] == [True, True]


@settings(max_examples=60)
@given(st.sampled_from([*CARD, *CARD["window"]]), st.sampled_from(ODD_VALUES))
def test_only_our_own_error_escapes_a_model_with_a_changed_description(key, value):
    changed = CARD | ({key: value} if key in CARD else {"window": CARD["window"] | {key: value}})
    Path(shutil.copytree(MODEL, "model", dirs_exist_ok=True), "model.json").write_text(json.dumps(changed))
    with suppress(HsiLabError):
        hsi_lab.score(write_tray("a.hdr"), model=hsi_lab.load_model("model"), force=True)


def test_a_window_too_large_to_cut_is_refused():
    changed = CARD | {"window": CARD["window"] | {"width_px": 10**9}}
    Path(shutil.copytree(MODEL, "model"), "model.json").write_text(json.dumps(changed))
    with pytest.raises(HsiLabError, match="window is out of range"):
        hsi_lab.load_model("model")


def test_a_damaged_kept_model_stages_nothing_and_importing_it_again_mends_it(cli, table):
    [network] = Path("hsi-workspace/models").rglob("*.onnx")
    network.write_bytes(network.read_bytes()[:-1] + b"?")
    assert f"{network.name} is damaged" in cli("score", write_tray("a.hdr"), status=1).stderr
    cli("models", "use", MODEL)
    cli("score", "a.hdr")
    assert table("shots")[-1]["larvae"] == "4"


@pytest.fixture
def without_extras(monkeypatch):
    monkeypatch.setattr("acquisition.extras.find_spec", lambda _name: None)


def test_doctor_passes_a_sound_bench_and_gives_the_line_for_each_missing_extra(cli, without_extras):
    lines = cli("doctor").stdout.splitlines()
    assert [line[15:].split()[0] for line in lines] == ["ok", "ok", *["absent"] * 3, "ok", "ok"]
    for line, extra in zip(lines[2:5], ("train", "cuvis", "cluster"), strict=True):
        assert line.endswith(install_line(extra))
    assert "is whole, with 3 shots." in lines[-1]


def test_doctor_reports_all_faults_together(cli, monkeypatch):
    Path("broken").mkdir()
    for library in ("torch", "cuvis"):
        Path("broken", f"{library}.py").write_text(f"raise OSError('{library}.dll is missing')")
    monkeypatch.syspath_prepend("broken")
    monkeypatch.delitem(sys.modules, "cuvis", raising=False)
    monkeypatch.setenv("PYTHONPATH", "broken")
    monkeypatch.setenv("QT_QPA_PLATFORM", "none-such")
    monkeypatch.setattr("classifiers.store.STARTER_FOLDER", Path("gone"))
    monkeypatch.setattr(doctor, "_LEAST_FREE_GB", 1e9)
    next(Path("hsi-workspace/models").rglob("*.onnx")).write_bytes(b"")
    next(Path("hsi-workspace/references").rglob("white1.h5")).unlink()
    next(Path("hsi-workspace/references").rglob("dark1.h5")).write_bytes(b"half")
    told = cli("doctor", status=1).stdout
    assert told.count(" fault ") == 6
    for cause in (
        *("starter is not a model", "Qt cannot open", "torch.dll is missing", "cuvis SDK", "Make room"),
        *(".onnx is damaged", "white1.h5 does not exist", "dark1.h5 cannot be read"),
    ):
        assert cause in told


def test_doctor_finds_damage_inside_a_value(without_extras):
    change("UPDATE shots SET sample = '[]'")
    assert "workspace.sqlite is damaged" in hsi_lab.doctor()[-1].detail


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train . --out model", "train"),
        ("experiment bagworm", "train"),
        ("bands . --confirm 1 --out bands", "train"),
        ("score hsi-workspace --scheduler none", "cluster"),
    ],
)
def test_a_command_whose_extra_is_missing_gives_the_line_that_installs_it(
    cli, without_extras, command, extra
):
    assert install_line(extra) in cli(*command.split(), status=1).stderr
