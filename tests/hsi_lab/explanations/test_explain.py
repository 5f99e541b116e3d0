"""`explain`, with the shipped model on a simulated tray."""

from pathlib import Path

import numpy as np
import pytest

import hsi_lab


def test_hiding_what_the_maps_mark_lowers_the_probability():
    # Not the smallest stage: whatever is hidden of such a larva, it stays the smallest.
    tray = hsi_lab.simulate("trays", trays=3, larvae=3)[2]
    explained = hsi_lab.explain(tray)
    assert list(Path().iterdir()) == [Path("trays")]
    frame = explained.to_dataframe()
    assert frame["larva"].tolist() == [1, 2, 3]
    before, after = np.mean(frame["probability_when_hidden"].tolist(), axis=0)
    assert after < before - 0.3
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
