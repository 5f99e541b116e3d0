import pytest

from hsi_lab.station.language import use_language


@pytest.fixture(autouse=True)
def _back_to_english():
    yield
    use_language("en")
