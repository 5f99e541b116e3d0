"""A long run is shared with other processes, and ends as it would on threads."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import hsi_lab
from acquisition.scan import ShotFiles
from classifiers.length_rule import LengthRule
from hsi_lab.batch import local, workers
from hsi_lab.batch.job import Job, Task, in_batches
from hsi_lab.cli.display import progress_display
from tests.support.makers import write_tray

SHOTS = 14


def tables(workspace):
    return [Path(workspace, name).read_bytes() for name in ("larvae.csv", "shots.csv")]


def is_gone(process):
    """Whether it has ended and has been waited for, after which its pipes are closed."""
    return process.answers.closed and process.questions.closed


@pytest.fixture(params=["started", "forked"] if sys.platform == "linux" else ["started"])
def processes(request, monkeypatch):
    """The processes of the next runs, each ready before the first shot. `threads` has a run without any."""
    for number in range(SHOTS):
        write_tray(f"in/{number}.hdr", seed=number, simulated="true")
    Path("in/7.img").write_bytes(b"cut short")
    monkeypatch.setattr(local, "SHOTS_PER_FORK", 100)
    hsi_lab.score("in", workspace="threads", pictures=True)
    started, left_by_other_tests = [], threading.enumerate()  # Dask never ends some of its threads
    is_bystander = workers._is_bystander
    monkeypatch.setattr(
        workers, "_is_bystander", lambda each: each in left_by_other_tests or is_bystander(each)
    )

    class Ready(local._Process):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self._started.result()
            started.append(self._worker)

    monkeypatch.setattr(local, "_Process", Ready)
    monkeypatch.setattr(local, "SHOTS_PER_FORK" if request.param == "forked" else "SHOTS_PER_PROCESS", 10)
    monkeypatch.setattr(local, "core_count", lambda: 2)
    return started


def test_processes_share_the_shots_and_give_the_same_tables(processes, monkeypatch):
    scored_here, score = [], Job.score
    monkeypatch.setattr(Job, "score", lambda job, tasks: scored_here.extend(tasks) or score(job, tasks))
    hsi_lab.score("in", workspace="shared", pictures=True)
    assert 0 < len(scored_here) < SHOTS
    assert tables("shared") == tables("threads")
    assert len(list(Path("shared/pictures").iterdir())) == SHOTS - 1
    assert list(map(is_gone, processes)) == [True]


def test_the_shots_of_a_process_that_dies_are_scored_here(processes):
    def kill(task, done, _total):
        if (task, done) == ("Scoring", 3):
            processes[0].kill()

    hsi_lab.score("in", workspace="shared", progress=kill)
    assert tables("shared") == tables("threads")


def test_a_model_that_cannot_be_sent_is_run_on_threads(processes):
    class Own(LengthRule):
        pass

    assert hsi_lab.score("in", model=Own()).scored == SHOTS - 1
    assert processes == []


@pytest.mark.parametrize("daemon", [False, True])
def test_nothing_is_forked_beside_a_callers_own_thread(processes, monkeypatch, daemon):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("It forked."), raising=False)
    ended = threading.Event()
    threading.Thread(target=ended.wait, daemon=daemon).start()
    try:
        hsi_lab.score("in", workspace="shared")
    finally:
        ended.set()
    assert tables("shared") == tables("threads")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_progress_display_does_not_prevent_other_processes(processes, monkeypatch, is_terminal):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress_display() as progress:
        assert threading.active_count() > 1
        hsi_lab.score("in", workspace="shared", progress=progress)
    assert len(processes) == 1


def test_an_interrupted_run_leaves_no_process(processes):
    def interrupt(task, done, _total):
        if (task, done) == ("Scoring", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hsi_lab.score("in", progress=interrupt)
    assert is_gone(processes[0])


def test_a_process_ends_when_its_run_is_killed():
    command = [sys.executable, "-m", workers.__name__]
    assert subprocess.run(command, input=b"", timeout=120, check=False).returncode == 0


_SCORING_IN_A_FORK = """
import faulthandler, multiprocessing, sys, time
import cv2, numpy as np
import hsi_lab
from hsi_lab.batch import local

def score():
    faulthandler.dump_traceback_later(60, exit=True)
    cv2.setNumThreads(int(sys.argv[1]))
    threads = cv2.getNumThreads()
    assert hsi_lab.score("in").scored == local.SHOTS_PER_FORK
    assert cv2.getNumThreads() == threads

local.core_count = lambda: 2
cv2.setNumThreads(4)
cv2.resize(np.zeros((500, 500), np.float32), (2000, 2000))
time.sleep(0.3)  # its threads spin for a while before they wait
process = multiprocessing.get_context("fork").Process(target=score)
process.start()
process.join()
sys.exit(process.exitcode)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
@pytest.mark.parametrize("threads", ["4", "0"])
def test_a_fork_of_a_process_that_used_opencvs_threads_can_score(threads):
    for number in range(local.SHOTS_PER_FORK):
        write_tray(f"in/{number}.hdr", seed=number)
    subprocess.run([sys.executable, "-c", _SCORING_IN_A_FORK, threads], timeout=120, check=True)


def batch_sizes(names, workers):
    tasks = [Task(ShotFiles(name, ()), "") for name in names]
    batches = list(in_batches(tasks, workers))
    assert [task for batch in batches for task in batch] == tasks
    return list(map(len, batches))


def test_batches_shrink_towards_the_end_and_photos_go_alone():
    cubes = [f"{number}.hdr" for number in range(24)]
    assert batch_sizes(cubes, workers=2) == [4, 4, 4, 3, 2, *[1] * 7]
    assert batch_sizes(cubes, workers=16) == [1] * 24
    assert batch_sizes([*cubes, "tray.JPG"], workers=2) == [1] * 25
    assert batch_sizes([], workers=2) == []


def test_a_shot_gets_the_same_result_in_a_batch_as_alone():
    paths = hsi_lab.simulate("in", trays=16, mixed=True, larvae=3, seed=5)
    together = hsi_lab.score(paths, workspace=None).shots
    for path, shot in list(zip(paths, together, strict=True))[:5]:
        [alone] = hsi_lab.score(path, workspace=None).shots
        assert len(alone.larvae) == 3
        for larva, same in zip(alone.larvae, shot.larvae, strict=True):
            assert (larva.stage, larva.flags) == (same.stage, same.flags)
            assert larva.confidence == pytest.approx(same.confidence, abs=1e-3)
