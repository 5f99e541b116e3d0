"""`explain`, with the shipped model on a simulated tray."""

from pathlib import Path

import pytest

import hsi_lab


def test_hiding_what_the_maps_mark_lowers_the_probability(simulated):
    explained = hsi_lab.explain(simulated / "tray001.hdr", larvae=[1, 2, 3])
    assert not list(Path().iterdir())
    frame = explained.to_dataframe()
    assert frame["larva"].tolist() == [1, 2, 3]
    assert all(after < before - 0.3 for before, after in frame["probability_when_hidden"])
    assert explained._repr_html_().count("<img") == 6


def test_a_page_of_the_users_own_is_replaced_only_when_asked(simulated):
    page = Path("why/explanation.html")
    page.parent.mkdir()
    page.write_text("mine")
    with pytest.raises(hsi_lab.HsiLabError, match="not a file that hsi-lab wrote"):
        hsi_lab.explain(simulated / "tray001.hdr", larvae=[1], out="why")
    assert page.read_text() == "mine"
    hsi_lab.explain(simulated / "tray001.hdr", larvae=[1], out="why", overwrite=True)
    assert "Hiding this takes" in page.read_text(encoding="utf-8")
