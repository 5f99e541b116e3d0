"""Numbers as people write them."""

import pytest

from acquisition.numbers import decimal_sign, parse_number


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "0.5"], [1234, 0.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234,5", "−2"], [1234.5, -2]),
        (["1 234,5", "1e-3"], [1234.5, 0.001]),
    ],
)
def test_one_clear_cell_settles_the_decimal_sign_of_all(cells, numbers):
    decimal = decimal_sign(" ".join(cells))
    assert [parse_number(cell, decimal) for cell in cells] == numbers


def test_a_comma_that_could_be_either_is_refused():
    with pytest.raises(ValueError, match="1,234"):
        parse_number("1,234", decimal_sign("1,234 5"))


def test_a_number_on_its_own_takes_either_sign():
    assert parse_number("101,625") == parse_number("101.625") == 101.625
