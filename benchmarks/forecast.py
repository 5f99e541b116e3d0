"""Check the forecast on real budworm counts: later samples from earlier ones, against fixed durations.

python -m benchmarks.forecast
"""

from datetime import date, timedelta

import numpy as np
import rdata

from benchmarks.harness import heading, row
from benchmarks.real_data import real_data
from classifiers.species import Species, Stage
from hsi_lab.field_census.forecast.outlook import Brood, outlooks
from hsi_lab.field_census.forecast.pace import MIN_PAIRS
from hsi_lab.field_census.forecast.weather import Weather

START = date(2000, 1, 1)
DEGREE_DAYS_PER_DAY = 4  # the counts are dated in degree-days, and the forecast in days
STAGES = 7
RANGE = (10 / 12, 14 / 12)  # as wide as the bagworm's 10 to 14 days


def samples():
    """Return each sample's degree-days, and its shares by stage."""
    table = rdata.read_rda(real_data("budworm.rda"))["budworm"]
    counts = table[[f"stage{number + 1}" for number in range(STAGES)]].to_numpy()
    return table["ddeg"].to_numpy(), counts / counts.sum(axis=1, keepdims=True)


def half_past(degree_days, shares, last_stage):
    """Return the degree-days at which half the larvae had left a stage, between the samples around it."""
    past = shares[:, last_stage + 1 :].sum(axis=1)
    after = int(np.argmax(past >= 0.5))
    return np.interp(0.5, past[after - 1 : after + 1], degree_days[after - 1 : after + 1])


def forecasts(degree_days, shares, stage_degree_days, *, fits_pace):
    """Return the start, end and truth of every window, from the first sample that could give a rate."""
    history = [
        Brood(START + timedelta(round(total / DEGREE_DAYS_PER_DAY)), list(mix), 20, 25, 0, "above", False)
        for total, mix in zip(degree_days, shares, strict=True)
    ]
    days = tuple(share * stage_degree_days / DEGREE_DAYS_PER_DAY for share in RANGE)
    windows = []
    for last in range(STAGES - 1):
        stages = tuple(
            Stage(name=f"L{index + 1}", days=days, treatable=index <= last) for index in range(STAGES)
        )
        [made] = outlooks([history], Species(name="Budworm", stages=stages), Weather(), fits_pace=fits_pace)
        for outlook in made[MIN_PAIRS:]:
            if outlook.window.latest:
                ends = (
                    (day - START).days * DEGREE_DAYS_PER_DAY
                    for day in (outlook.window.earliest, outlook.window.latest)
                )
                windows.append((*ends, half_past(degree_days, shares, last)))
    return np.array(windows).T


def main():
    degree_days, shares = samples()
    right = (half_past(degree_days, shares, STAGES - 2) - half_past(degree_days, shares, 0)) / (STAGES - 2)
    print(f"In hindsight, a stage lasted {right:.0f} degree-days on average.")
    heading("Assumed duration", "Fixed: held", "Fixed: error", "Own rate: held", "Own rate: error")
    for factor in (0.5, 0.75, 1, 1.5, 2):
        cells = []
        for fits_pace in (False, True):
            starts, ends, truths = forecasts(degree_days, shares, factor * right, fits_pace=fits_pace)
            held = ((starts <= truths) & (truths <= ends)).sum()
            cells += [f"{held} of {len(truths)}", f"{np.abs((starts + ends) / 2 - truths).mean():.0f}"]
        row(f"{factor:g} × the true one", *cells)


if __name__ == "__main__":
    main()
