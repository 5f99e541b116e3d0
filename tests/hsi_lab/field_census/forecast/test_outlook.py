from datetime import date, timedelta
from pathlib import Path

import pytest

import hsi_lab
from classifiers.species import Species, Stage, load_species
from hsi_lab import HsiLabError
from hsi_lab.field_census.forecast.outlook import Brood, TreatmentWindow, outlooks
from hsi_lab.field_census.forecast.weather import Weather, weather_of
from hsi_lab.field_census.rules import Rules
from tests.support.census_makers import HIGH, LOW, blocks_csv, census_of, fronds, write_register

DAY = date(2026, 1, 1)
METISA = load_species()
CATERPILLAR = Species(
    name="Caterpillar",
    threshold=10,
    stages=tuple(Stage(name=f"L{n}", degree_days=(100, 120), treatable=n < 3) for n in (1, 2, 3)),
    base_temperature_c=(10, 10),
    pupa_degree_days=(80, 100),
    egg_degree_days=(60, 60),
)


def brood(shares, day=0, larvae=20, pupae=0, follows_treatment=False):
    verdict = "above" if larvae > 10 else "below"
    return Brood(DAY + timedelta(day), shares, larvae, larvae + 1, pupae, verdict, follows_treatment)


def only(stage, stages=6):
    return [float(index == stage) for index in range(stages)]


def forecast(*history, species=METISA, weather=None):
    return outlooks([history], species, weather or Weather())[0]


def days(dates):
    return (dates.earliest - DAY).days, (dates.latest - DAY).days


def ago(count):
    return str(date.today() - timedelta(count))


@pytest.mark.parametrize(
    ("shares", "options", "expected"),
    [
        ([0, 1, 0, 0, 0, 0], {}, (10, 28)),
        ([0, 0.4, 0.3, 0.3, 0, 0], {}, (0, 14)),
        ([0, 0.2, 0.2, 0.6, 0, 0], {}, None),
        ([0, 0.2, 0.2, 0.6, 0, 0], {"last_treatable": "s4"}, (0, 14)),
        ([1, 0, 0, 0, 0, 0], {"instar_days": "s1=5, 8-9"}, (16, 23)),
    ],
)
def test_the_window_follows_the_middle_larva(shares, options, expected):
    [outlook] = forecast(brood(shares), species=Rules().changed(**options).species[0])
    assert outlook.window == TreatmentWindow(*(DAY + timedelta(each) for each in expected or ()))


def test_degree_days_by_hand():
    [warm] = forecast(brood(only(0, 3)), species=CATERPILLAR, weather=Weather(30))
    assert (days(warm.window), days(warm.hatch)) == ((5, 12), (17, 26))
    assert warm.treat_hatch_by == DAY + timedelta(27)
    # Five days below the base add nothing; the table's mean of 18.5 then holds.
    table = {str(DAY + timedelta(day)): 7.0 if day < 5 else 30.0 for day in range(10)}
    [delayed] = forecast(brood(only(0, 3)), species=CATERPILLAR, weather=Weather(daily_c=table))
    assert days(delayed.window) == (10, 27)
    [cold] = forecast(brood(only(0, 3)), species=CATERPILLAR, weather=Weather(9))
    assert (cold.window, cold.hatch) == (None, None)


def test_the_hatch_of_pupae_covers_both_kinds_of_published_figure():
    [outlook] = forecast(brood(None, larvae=0, pupae=37))
    assert days(outlook.hatch) == (6, 42)  # 69 degree-days over 16 °C; 21.4 + 19.7 days


def test_a_block_that_has_pupated_is_never_presented_as_safe(cli):
    rows = (
        fronds("A", [40] * 10, ago(14)) + fronds("A", [0] * 10, ago(0), pupae=37) + fronds("B", LOW, ago(0))
    )
    printed = cli("census", write_register(rows), "--out", "out").stdout
    _, pupated, safe = blocks_csv()
    assert (pupated["status"], pupated["hatch_start"], pupated["hatch_end"]) == ("pupated", ago(-6), ago(-42))
    assert (safe["status"], safe["hatch_start"]) == ("below", "")
    assert "Not safe" in printed
    assert "assume 27 °C" in printed
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert (page.count("No treatment needed"), page.count('class="below'), page.count("Falling")) == (1, 1, 0)


@pytest.mark.parametrize(
    ("history", "pupated"),
    [
        ([brood(None, larvae=1, pupae=7)], [True]),
        ([brood(None, larvae=6, pupae=4)], [True]),
        ([brood(None, larvae=2, pupae=0.2), brood(None, 14, 0, 0.1)], [False, False]),
        (
            [brood(None, 0, 0, 37), brood(None, 28, 0, follows_treatment=True), brood(None, 42, 0)],
            [True, True, False],
        ),
        ([brood(only(4)), brood(None, 14, 1)], [False, True]),
        ([brood(only(4)), brood(None, 14, 1, follows_treatment=True)], [False, False]),
        ([brood(only(1)), brood(None, 14, 1)], [False, False]),
    ],
)
def test_a_block_stays_pupated_until_its_hatch_is_over(history, pupated):
    assert [bool(each.pupated_on) for each in forecast(*history)] == pupated


def test_a_species_without_durations_is_still_not_safe():
    [block] = census_of(fronds("A", [0] * 10, ago(0), pupae=9), species="Mahasena corbetti").blocks
    assert (block.action, block.latest.outlook.hatch) == ("hatch", None)


def test_the_estates_own_rate_takes_over_and_earlier_forecasts_are_judged():
    def generation(start):  # 6 days an instar, where 10 to 14 are expected
        return [brood(only(stage), start + 6 * stage) for stage in range(5)]

    first, second = outlooks([generation(0), generation(100)], METISA, Weather())
    assert (first[0].pace, days(first[0].window), first[0].hindsight) == (None, (20, 42), "sooner")
    assert second[0].pace == pytest.approx((1.8, 2.2))
    assert (days(second[0].window), second[0].hindsight) == ((110, 120), "held")


def test_overlapping_generations_give_no_rate():
    made = forecast(*(brood([0.2, 0.4, 0.2, 0.1, 0.1, 0], 14 * index) for index in range(8)))
    assert {each.pace for each in made} == {None}
    assert made[0].hindsight == "later"


@pytest.mark.parametrize(
    "text",
    [
        "date,temperature\n2026-01-13,28.5\n2026-01-14,\n2026-01-15,30\n",
        "Stasiun 7\nTanggal;Tn;Tx;RR\n13-01-2026;24;33;0\n14-01-2026;8888;31;2\n15-01-2026;25,5;34,5;0\n",
        "time,temperature_2m (°C)\n2026-01-13T02:00,25\n2026-01-13T14:00,32\n2026-01-15T12:00,30\n",
    ],
)
def test_weather_tables(text):
    Path("weather.csv").write_text(text, encoding="utf-8")
    assert weather_of("weather.csv").daily_c == {"2026-01-13": 28.5, "2026-01-15": 30}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,temp\n2026-01-13,83\n", "row 2: 83 is no air temperature"),
        ("date,temp\n01/02/2026,27\n", "day-first or month-first"),
        ("date,tmax\n2026-01-13,33\n", "both tmin and tmax"),
        ("date,rain\n2026-01-13,3\n", "temperature or tmin"),
    ],
)
def test_a_faulty_weather_table_is_named(text, cause):
    Path("weather.csv").write_text(text)
    with pytest.raises(HsiLabError, match=cause):
        weather_of("weather.csv")


def test_heat_brings_the_dates_forward_and_the_archive_keeps_it():
    rows = fronds("A", HIGH, column="S2")
    usual, hot = (census_of(rows, temperature=each) for each in (None, "32"))
    again = hsi_lab.census(hot.archive)
    assert again.blocks[0].latest.outlook == hot.blocks[0].latest.outlook
    assert hot.blocks[0].treat_by < usual.blocks[0].treat_by
    assert hot.blocks[0].latest.outlook.hatch.latest < usual.blocks[0].latest.outlook.hatch.latest
