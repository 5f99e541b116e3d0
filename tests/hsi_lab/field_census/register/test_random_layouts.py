"""One true census, in random layouts and with random slips, never gets a wrong verdict."""

import pytest

from tests.support.register_layouts import outcomes


def test_the_slips_that_once_got_past(tmp_path):
    assert "wrong" not in outcomes(
        [100012, 100041, 100121, 100733, 100793, 100972], tmp_path, with_slips=True
    )


@pytest.mark.parametrize("count", [64, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_verdict_is_the_clean_files_or_is_withheld_with_a_cause(count, tmp_path):
    plain, slipped = outcomes(range(count), tmp_path), outcomes(range(count), tmp_path, with_slips=True)
    assert plain.keys() == {"same"}
    assert slipped.keys() == {"same", "withheld"}
    assert slipped["same"] > 2 * slipped["withheld"]
