"""Progress in a log."""

import queue

from hsi_lab.cli import display


def test_a_log_hears_of_a_slow_start_and_then_of_the_latest_step(monkeypatch):
    told = queue.Queue()
    monkeypatch.setattr(display, "tell", told.put)
    monkeypatch.setattr(display, "FIRST_LOG_AFTER_S", 0)
    monkeypatch.setattr(display, "_LOG_EVERY_S", 0.01)
    with display.progress_display("Reading") as progress:
        assert told.get(timeout=30) == "Reading…"
        progress("Writing", 3, 8)
        while (line := told.get(timeout=30)) == "Reading…":
            pass
    assert line == "Writing: 3 of 8"


def test_a_quick_job_logs_nothing(monkeypatch, capsys):
    monkeypatch.setattr(display, "FIRST_LOG_AFTER_S", 3600)
    with display.progress_display() as progress:
        progress("Writing", 3, 8)
    assert capsys.readouterr().err == ""
