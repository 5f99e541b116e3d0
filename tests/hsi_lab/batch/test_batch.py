"""Reruns, interruptions, watching and clusters."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hsi_lab
from hsi_lab import HsiLabError
from tests.support.makers import STAGES, draw_tray, write_envi, write_tray

COMMAND = [sys.executable, "-m", "hsi_lab"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def tables(workspace):
    return [Path(workspace, name).read_bytes() for name in ("larvae.csv", "shots.csv")]


def names(rows):
    return [Path(row["shot"]).relative_to(Path.cwd()).as_posix() for row in rows]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Sixty small shots with a bad one and a copy among them, and the tables of an unbroken run."""
    folder = tmp_path_factory.mktemp("archive")
    for number in range(60):
        write_tray(folder / "in" / f"{number}.hdr", seed=number % 59, simulated="true")
    os.truncate(folder / "in" / "7.img", 100)
    hsi_lab.score(folder / "in", workspace=folder / "w")
    return folder / "in", tables(folder / "w")


def test_a_rerun_does_only_what_is_new_or_changed(table):
    def scored(**options):
        return hsi_lab.score("in", **options).scored

    write_tray("in/a.hdr")
    write_tray("in/b.hdr", seed=1)
    assert [scored(), scored(), scored(force=True)] == [2, 0, 2]
    write_tray("in/c.hdr", seed=2)
    assert scored() == 1
    write_tray("in/a.hdr", (9.5,), seed=3, note="changed")
    assert scored() == 1
    assert [row["larvae"] for row in table("shots")] == ["1", "4", "4"]
    assert [scored(mm_per_px=0.15), scored(mm_per_px=0.15), scored(model="starter"), scored()] == [3, 0, 3, 3]
    assert [scored(pictures=True), scored(pictures=True)] == [3, 0]
    assert len(hsi_lab.score("in").shots) == 3


def test_a_shot_counts_once_wherever_it_lies(table):
    write_tray("in/a.hdr")
    write_tray("other/a.hdr", seed=1)
    hsi_lab.convert("in/a.hdr", "in/copy.h5")
    assert hsi_lab.score(["in", "other"]).copies == 1
    assert names(table("shots")) == ["in/a.hdr", "other/a.hdr"]
    shutil.move("in", "moved")
    hsi_lab.score("moved")
    assert names(table("shots")) == ["other/a.hdr", "moved/a.hdr"]
    write_tray("moved/a.hdr", seed=2, note="the camera reused the name")
    hsi_lab.score("moved")
    assert names(table("shots")) == ["other/a.hdr", "moved/a.hdr", "moved/copy.h5"]
    assert len(table("larvae")) == 12


def test_a_copy_with_a_new_date_keeps_the_scale_of_its_own_day():
    os.utime(write_tray("old/a.hdr", mm_per_pixel=None), (1e9, 1e9))
    hsi_lab.store_scale("old/a.hdr", mm_per_px=0.14)
    hsi_lab.score("old")
    shutil.copytree("old", "new", copy_function=shutil.copyfile)
    shutil.rmtree("old")
    assert [larva.stage for larva in hsi_lab.score("new").shots[0].larvae] == STAGES
    assert hsi_lab.score("new", model="starter").shots[0].scale.source == "calibration 1"


def test_a_sharpened_copy_is_the_same_shot(simulated):
    hsi_lab.convert(simulated / "tray001.cue", "copy.hdr")
    run = hsi_lab.score([simulated / "tray001.cue", "copy.hdr"])
    assert (len(run.shots), run.copies) == (1, 1)
    Path("copy.img").unlink()


def test_a_rerun_without_the_scale_or_after_a_restore_erases_no_stage():
    hsi_lab.score(write_tray("given.hdr", mm_per_pixel=None), mm_per_px=0.14)
    os.utime(write_tray("old.hdr", seed=1, mm_per_pixel=None), (1e9, 1e9))
    hsi_lab.store_scale("old.hdr", mm_per_px=0.14)
    for _ in range(2):
        assert [shot.scale.source for shot in hsi_lab.score(".").shots] == ["earlier option", "calibration 1"]
        for path in Path().glob("*.hdr"):
            path.touch()


def test_a_mended_header_keeps_the_shot_and_its_corrections_though_moved():
    hsi_lab.score(write_tray("a/tray.hdr", mm_per_pixel=None))
    with hsi_lab.Workspace() as workspace:
        workspace.corrections.mark("tray", "dead", [1])
    shutil.rmtree("a")
    [shot] = hsi_lab.score(write_tray("b/tray.hdr", reflectance_scale_factor=2)).shots
    assert (shot.count, shot.scale.source) == (3, "file")
    assert "stays in the tables" in hsi_lab.score(write_tray("b/tray.hdr", seed=1)).notes[0]


def test_a_picture_never_outlives_its_result():
    hsi_lab.score(write_tray("a.hdr"), pictures=True)
    [path] = Path("hsi-workspace/pictures").iterdir()
    plain = path.read_bytes()
    hsi_lab.score("a.hdr", region=(0, 0, 200, 300))
    assert not path.exists()
    with hsi_lab.Workspace() as workspace:
        workspace.corrections.mark("a", "dead", [1])
    hsi_lab.score("a.hdr", pictures=True)
    assert path.read_bytes() != plain


def test_removed_shots_and_vanished_failures_leave_the_tables(cli, table):
    for seed, name in enumerate(("a", "b", "white_2")):
        write_tray(f"in/{name}.hdr", seed=seed)
    Path("in/bad.h5").write_text("no cube")
    assert "white_2.hdr" in cli("score", "in", status=1).stderr
    cli("shots", "remove", "b")
    Path("in/bad.h5").unlink()
    cli("score", "in", "--force")
    assert names(table("shots")) == ["in/a.hdr"]


def test_watching_takes_up_a_calibration_made_meanwhile(table):
    Path("in").mkdir()
    watching = hsi_lab.watch("in", settle_s=0.02)
    look(watching)
    hsi_lab.store_scale(write_tray("in/a.hdr", mm_per_pixel=None), mm_per_px=0.14)
    look(watching)
    watching.close()
    assert table("shots")[0]["scale_source"] == "calibration 1"


def test_a_mended_file_replaces_its_failure(table):
    os.truncate(write_tray("a.hdr").with_suffix(".img"), 9)
    assert [len(hsi_lab.score("a.hdr").failures) for _ in range(2)] == [1, 1]
    hsi_lab.score(write_tray("a.hdr"))
    assert [row["status"] for row in table("shots")] == ["ok"]


def test_an_unforeseen_error_fails_one_shot(monkeypatch, table):
    def find_target(plane):
        return 1 / (len(plane) - 300) and None

    monkeypatch.setattr("hsi_lab.pipeline.detect.find_target", find_target)
    run = hsi_lab.score([write_envi("odd.hdr", draw_tray(shape=(300, 400))), write_tray("a.hdr")])
    assert "ZeroDivisionError" in run.failures[0].message
    assert "errors.log" in run.failures[0].message
    assert "export" not in run.failures[0].message.casefold()
    assert "in find_target" in Path("hsi-workspace/errors.log").read_text()
    assert [row["status"] for row in table("shots")] == ["failed", "ok"]


def test_an_unforeseen_error_in_any_command_leaves_its_traceback_in_the_workspace(monkeypatch, cli):
    cli("score", write_tray("a.hdr"))
    monkeypatch.setattr("hsi_lab.cli.shots.tally", lambda shot: 1 / 0)
    said = cli("shots", "list", status=1).stderr
    assert "errors.log" in said
    assert "Traceback" not in said
    assert "Traceback" in Path("hsi-workspace/errors.log").read_text()


def test_paths_in_any_script(cli, table):
    write_tray("ladang sawit/blok é 测试/lô #1 100%.hdr")
    cli("score", "ladang sawit", "-w", "kerja ü/工作?", "--pictures")
    assert names(table("shots", "kerja ü/工作?")) == ["ladang sawit/blok é 测试/lô #1 100%.hdr"]
    assert len(list(Path("kerja ü/工作?/pictures").iterdir())) == 1


def test_after_ctrl_c_a_rerun_does_only_the_rest(archive):
    def interrupt(task, done, _total):
        if (task, done) == ("Scoring", 21):
            raise KeyboardInterrupt

    folder, unbroken = archive
    with pytest.raises(KeyboardInterrupt):
        hsi_lab.score(folder, progress=interrupt)
    assert hsi_lab.score(folder).unchanged == 19
    assert tables("hsi-workspace") == unbroken


KILL_AT_STATEMENT = """
import os, sys, itertools, hsi_lab, hsi_lab.batch.runner as runner
from hsi_lab.workspace.database import Database
runner._COMMIT_EVERY_S, execute, count = 0.02, Database.execute, itertools.count()
Database.execute = lambda *a: os.kill(os.getpid(), 9) if next(count) == int(sys.argv[2]) else execute(*a)
hsi_lab.score(sys.argv[1])
"""


@posix_only
def test_after_kill_9_a_rerun_ends_with_the_same_tables(archive):
    folder, unbroken = archive
    for statement in (9, 200, 333, 401, 350):
        killed = subprocess.run(
            [sys.executable, "-c", KILL_AT_STATEMENT, folder, str(statement)], check=False
        )
        assert killed.returncode == -signal.SIGKILL
    assert hsi_lab.score(folder).unchanged > 0
    assert tables("hsi-workspace") == unbroken


@posix_only
@pytest.mark.parametrize("limit_bytes", [4_000, 120_000])
def test_after_a_full_disk_a_rerun_ends_with_the_same_tables(archive, limit_bytes):
    folder, unbroken = archive
    limited = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit_bytes},) * 2); "
        "from hsi_lab.cli import app, display; display.FIRST_LOG_AFTER_S = 3600; app.main()"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, "score", folder], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "free space" in done.stderr
    hsi_lab.score(folder)
    assert tables("hsi-workspace") == unbroken


def test_two_runs_and_a_reader_share_a_workspace(archive, table):
    folder, _ = archive
    runs = [
        subprocess.Popen([*COMMAND, "score", folder], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(2)
    ]
    with hsi_lab.Workspace(create=True) as workspace:
        while any(run.poll() is None for run in runs):
            assert {shot.count for shot in workspace.shots} <= {4}
            time.sleep(0.02)
    assert [run.returncode for run in runs] == [1, 1]
    assert (len(table("shots")), len(table("larvae"))) == (59, 58 * 4)


def look(watching, times=8):
    return sum(next(watching).scored for _ in range(times))


def test_watching_waits_for_the_whole_shot_and_records_it_once(simulated, table):
    Path("in").mkdir()
    watching = hsi_lab.watch("in", settle_s=0.02)
    data = (simulated / "tray001.cue").read_bytes()
    Path("in/tray001.cue").write_bytes(data[:5000])
    assert look(watching) == 0
    shutil.copy(simulated / "tray001.hdr", "in")
    assert look(watching) == 0
    Path("in/tray001.cue").write_bytes(data)
    assert look(watching) == 0
    assert table("shots") == []
    shutil.copy(simulated / "tray001_PAN.tiff", "in")
    assert [look(watching), look(watching)] == [1, 0]
    assert [row["larvae"] for row in table("shots")] == ["10"]

    for ending in (".cue", "_PAN.tiff"):
        shutil.copy(simulated / f"tray002{ending}", f"in/tray001{ending}")
    assert look(watching) == 1
    watching.close()
    assert len(table("shots")) == 1


def test_watching_waits_for_a_preallocated_file_whose_time_never_changes(table):
    path = write_tray("in/a.hdr", interleave="bip").with_suffix(".img")
    data = path.read_bytes()
    watching = hsi_lab.watch("in", settle_s=0.02)
    for written, expected in ((len(data) // 2, 0), (len(data), 1)):
        path.write_bytes(data[:written].ljust(len(data), b"\0"))
        os.utime(path, (1e9, 1e9))
        assert look(watching) == expected
    watching.close()
    assert [row["larvae"] for row in table("shots")] == ["4"]


def test_a_preview_that_came_first_is_not_counted_beside_its_cube(simulated, table):
    Path("in").mkdir()
    shutil.copy(simulated / "tray001_PAN.tiff", "in/tray001.jpg")
    hsi_lab.score("in")
    for name in ("tray001.cue", "tray001.hdr"):
        shutil.copy(simulated / name, "in")
    hsi_lab.score("in")
    assert names(table("shots")) == ["in/tray001.hdr"]


def test_watching_gives_up_on_a_bad_file_in_the_end(table):
    os.truncate(write_tray("in/a.hdr").with_suffix(".img"), 9)
    watching = hsi_lab.watch("in", settle_s=0.02, patience_s=0.1)
    assert any(next(watching).failures for _ in range(100))
    watching.close()
    assert [row["status"] for row in table("shots")] == ["failed"]


@posix_only
def test_the_watch_command_ends_cleanly(table):
    write_tray("in/a.hdr")
    with subprocess.Popen([*COMMAND, "score", "in", "--watch"], stdout=subprocess.PIPE, text=True) as watcher:
        assert "4 larvae" in watcher.stdout.readline()
        watcher.terminate()
        assert watcher.wait(20) == 0
    assert len(table("larvae")) == 4


def test_a_cluster_gives_the_same_tables_though_a_worker_is_killed(archive, cluster):
    (folder, unbroken), (address, workers) = archive, cluster

    def kill_one(task, done, _total):
        if (task, done) == ("Scoring", 5):
            workers[0].kill()

    hsi_lab.score(folder, scheduler=address, progress=kill_one)
    assert workers[0].wait(5) != 0
    assert tables("hsi-workspace") == unbroken


def test_workers_need_neither_the_workspace_nor_the_models_folder(cluster):
    write_envi("in/a.hdr", (draw_tray() * 3000).astype("u2"), mm_per_pixel=0.14)
    hsi_lab.store_references(white=write_envi("white.hdr", (draw_tray(()) * 3500).astype("u2")))
    shutil.copytree(hsi_lab.load_model("starter").folder, "model")

    def hide_them(task, done, _total):
        if (task, done) == ("Looking for changes", 0):
            shutil.rmtree("model")
            shutil.rmtree("hsi-workspace/references")

    [shot] = hsi_lab.score("in", model="model", scheduler=cluster[0], pictures=True, progress=hide_them).shots
    assert (shot.references, len(shot.larvae[0].probabilities)) == ("calibration 1", 4)
    assert len(list(Path("hsi-workspace/pictures").iterdir())) == 1


def test_a_scheduler_that_is_not_there_gets_a_message(monkeypatch):
    monkeypatch.setattr("hsi_lab.base.cluster._TIMEOUT_S", 0.3)
    with pytest.raises(HsiLabError, match="dask scheduler"):
        hsi_lab.score(write_tray("a.hdr"), scheduler="tcp://127.0.0.1:1")
