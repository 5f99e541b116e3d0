"""Page one: which blocks to treat, and by when."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from classifiers.species import Species
from hsi_lab.field_census.blocks import Assessed, Block
from hsi_lab.field_census.findings import reading_lines, why_withheld
from hsi_lab.field_census.forecast.outlook import Outlook
from hsi_lab.field_census.forecast.weather import Weather
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import block_key
from hsi_lab.field_census.report.parts import Cell, Part, Section, Table, Text
from hsi_lab.field_census.rounds import MIN_PALMS, ROUND_GAP_DAYS, ROUND_SPAN_DAYS
from hsi_lab.field_census.rules import treatable_stages
from hsi_lab.field_census.work_orders.jobs import TreatmentJob, jobs_for
from hsi_lab.workspace.names import name_key

_MAX_LISTED = 12
_MAX_LIST_LENGTH = 240
_MAX_DEADLINES = 4
_MAX_NAME_LENGTH = 80
_MAX_READING_LENGTH = 450
_MAX_CAUSE_LENGTH = 300


def decision(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> Section:
    """Return the report's first section: how the register was read, the summary and the ranking."""
    first = min(block.latest.round.first for block in blocks)
    last = max(block.latest.round.last for block in blocks)
    period = say.day(last) if first == last else say("format.span", first=first, last=last)
    thresholds = "; ".join(_threshold_text(species, say) for species in species_in(blocks))
    parts: list[Part] = [
        Text(say("top.subtitle", period=period, threshold=thresholds, issued=inputs.issued), "quiet")
    ]
    if inputs.reading:
        parts.append(Text(_short(" ".join(reading_lines(inputs, say)), _MAX_READING_LENGTH), "quiet"))
    if inputs.simulated:
        parts.append(Text(say("top.simulated"), "warning"))
    lead, *rest = summary(inputs, blocks, say)
    parts.append(Text(lead, "lead"))
    if any(job.hectares for job in jobs_for(blocks, inputs.estate)):
        parts.append(Text(rest.pop(0), "subheading"))
    parts.append(Text(" ".join(rest)))
    if inputs.problems:
        parts.append(
            Text(say("top.problems", count=len({each.where for each in inputs.problems})), "warning")
        )
    headings = [say(f"column.{name}") for name in ("block", "density", "verdict", "action", "next")]
    rows = [
        [Cell(str(rank)), name, *_cells(block, say)]
        for rank, (block, name) in enumerate(zip(blocks, name_cells(blocks), strict=True), start=1)
    ]
    parts.append(Table((25, 68, 112, 66, 177, 67), ["", *headings], rows))
    estates = {name_key(block.estate): block.estate for block in blocks}
    estate = _short(estates.popitem()[1]) if len(estates) == 1 else ""
    return Section("decision", ": ".join(filter(None, [title(blocks, say), estate])), parts)


def title(blocks: Sequence[Block], say: Phrases) -> str:
    """Return "Bagworm census", or the like for the pests that were counted."""
    names = {species.called(say.language) for species in species_in(blocks)}
    text = say("top.title", pest=names.pop() if len(names) == 1 else say("top.pests"))
    return text[0].upper() + text[1:]


def summary(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[str]:
    """Return a sentence on what to treat, one on their land if known, and one for each other kind."""

    def those(*actions: str) -> list[Block]:
        return [block for block in blocks if block.action in actions]

    urgent, total = those("treat", "late"), len(_places(blocks))
    key = "treat_only" if total == 1 else "treat"
    names = listed(urgent, blocks, say)
    sentences = [
        say(f"top.{key if urgent else 'no_treatment'}", count=len(_places(urgent)), total=total, blocks=names)
    ]
    jobs = jobs_for(blocks, inputs.estate)
    if any(job.hectares for job in jobs):
        sentences.append(land_to_treat(jobs, inputs.issued, say))
    # A block is below the threshold only if it is so for every species.
    pressing = _places([block for block in blocks if block.action != "none"])
    for key, chosen in (
        ("check", those("check")),
        ("hatch", those("hatch")),
        ("undecided", those("life", "doubtful", "sample")),
        ("treated", those("treated")),
        ("below", [block for block in those("none") if block_key(block.estate, block.name) not in pressing]),
        ("stale", [block for block in blocks if block.is_stale]),
    ):
        if chosen:
            sentences.append(
                say(f"top.{key}", count=len(_places(chosen)), blocks=listed(chosen, blocks, say))
            )
    if any(block.latest.window or block.latest.outlook.hatch for block in those("treat", "hatch")):
        sentences.append(temperature_text(inputs.estate.weather, say))
    return sentences


def land_to_treat(jobs: Sequence[TreatmentJob], issued: date, say: Phrases) -> str:
    """Say how many hectares are due by when."""
    by_day: dict[date, float] = defaultdict(float)
    for job in jobs:
        if job.hectares:
            by_day[job.due] += job.hectares
    if not by_day:
        return say("order.blocks", count=len(jobs))
    days = sorted(by_day)
    parts = [
        say("order.by" if day > issued else "order.now", hectares=say.number(by_day[day]), day=day)
        for day in days[:_MAX_DEADLINES]
    ]
    if later := days[_MAX_DEADLINES:]:
        parts.append(
            say("order.afterwards", hectares=say.number(sum(by_day[day] for day in later)), day=later[0])
        )
    text = say("order.land", hectares=say.number(sum(by_day.values())), parts="; ".join(parts))
    if len(parts) == 1:
        text = say("order.land_at_once", part=parts[0])
    unknown = sum(not job.hectares for job in jobs)
    return f"{text} {say('order.unknown', count=unknown)}" if unknown else text


def temperature_text(weather: Weather, say: Phrases) -> str:
    """Say which temperature the dates rest on."""
    celsius = say.number(round(weather.later_c, 1), "g")
    if weather.daily_c:
        first, last = (date.fromisoformat(end(weather.daily_c)) for end in (min, max))
        return say("forecast.table", first=first, last=last, celsius=celsius)
    return say("forecast.assumed" if weather.mean_c is None else "forecast.mean", celsius=celsius)


def advice(block: Block, say: Phrases) -> tuple[str, str]:
    """Return what to do about a block on the day of issue, and why."""
    latest, action = block.latest, block.action
    round_ = latest.round
    age_days = (block.issued - round_.last).days
    if action in ("treat", "late"):
        what, why = _treatment_advice(block, say)
    elif action == "sample":
        what, why = _sampling_advice(block, say)
    elif action == "check":
        what, why = say("decision.check"), _short(why_withheld(block, latest, say), _MAX_CAUSE_LENGTH)
    elif action == "none" and block.is_stale:
        what, why = say("decision.recount"), say("decision.recount_why", count=age_days)
    elif action == "none":
        what, why = say("decision.none"), say("decision.rising") if latest.trend == "rising" else ""
    elif action == "treated":
        what = say("decision.recount" if block.is_stale else "decision.treated", day=latest.next_census)
        why = say("decision.treated_why", day=block.treated_since)
    elif action == "hatch":
        what = say("forecast.count_now" if block.is_stale else "forecast.count_again", day=latest.next_census)
        why = ""
    else:
        count = round_.unchecked if action == "life" else round_.doubtful
        what, why = (
            say(f"decision.{action}"),
            say(f"decision.{action}_why", count=count, day=round_.treated_on),
        )
    reasons = [why, *_hatch_sentences(latest.outlook, say)]
    if block.is_stale and action not in ("none", "treated", "sample"):
        reasons.append(say("decision.stale", count=age_days))
    if latest is not block.rounds[-1]:
        reasons.append(say("decision.aside", day=block.rounds[-1].round.first))
    if round_.control == "yes":
        reasons.append(say("decision.control"))
    return what, " ".join(filter(None, reasons))


def species_in(blocks: Sequence[Block]) -> list[Species]:
    """Return the species that were counted, by name."""
    species = {block.species.name: block.species for block in blocks}
    return [species[name] for name in sorted(species)]


def marked_if_estimate(text: str, species: Species, key: str, say: Phrases) -> str:
    """Return a figure from a species file, and say so if the file marks it as an estimate."""
    return say("format.estimate", value=text) if key in species.estimates else text


def _threshold_text(species: Species, say: Phrases) -> str:
    figure = say.number(species.threshold, "g") if species.threshold else say("format.unknown")
    return f"{_short(species.name)} {marked_if_estimate(figure, species, 'threshold', say)}"


def _treatment_advice(block: Block, say: Phrases) -> tuple[str, str]:
    window, stages = block.latest.window, treatable_stages(block.species)
    if window is None:
        has_durations = any(stage.treatable and stage.days for stage in block.species.stages)
        why = say("decision.no_stages" if has_durations else "decision.no_durations")
        return say("decision.treat_overdue" if block.is_stale else "decision.treat_now"), why
    if not (window.earliest and window.latest):
        return say("decision.late"), say("decision.late_why", stage=stages[-1])
    dates = {"stage": stages[-1], "earliest": window.earliest, "latest": window.latest}
    if window.earliest < block.issued:
        why = say("decision.passed_why" if window.latest < block.issued else "decision.overdue_why", **dates)
        return say("decision.treat_overdue"), why
    what = say(
        "decision.treat_by" if window.earliest > block.issued else "decision.treat_now", day=window.earliest
    )
    return what, say("decision.window", **dates)


def _hatch_sentences(outlook: Outlook, say: Phrases) -> list[str]:
    if outlook.pupated_on is None:
        return []
    cause = say("forecast.presumed" if outlook.is_presumed else "forecast.pupae", day=outlook.pupated_on)
    if outlook.hatch is None:
        return [cause, say("forecast.hatches_undated")]
    sentences = [cause, say("forecast.hatches", first=outlook.hatch.earliest, last=outlook.hatch.latest)]
    if outlook.treat_hatch_by:
        sentences.append(say("forecast.then_treat", day=outlook.treat_hatch_by))
    return sentences


def _sampling_advice(block: Block, say: Phrases) -> tuple[str, str]:
    round_, more = block.latest.round, block.latest.density.more_fronds
    if more is None:
        return say("decision.recount" if block.is_stale else "decision.close"), say("decision.close_why")
    # Later fronds would start a new round.
    last_day = min(
        round_.last + timedelta(ROUND_GAP_DAYS), max(round_.first + timedelta(ROUND_SPAN_DAYS), round_.last)
    )
    if last_day < block.issued:
        what = say("decision.recount" if block.is_stale else "decision.too_late")
        return what, say("decision.too_late_why", count=round_.fronds + more)
    why = say("decision.few_why" if len(round_.palms) < MIN_PALMS else "decision.sample_why", count=MIN_PALMS)
    return say("decision.sample", count=more, day=last_day), why


def density_text(assessed: Assessed, say: Phrases) -> str:
    """Write a round's mean larvae per frond, with its interval if it has enough palms."""
    density, interval = assessed.density, say("decision.no_interval")
    if len(assessed.round.palms) >= MIN_PALMS:
        interval = f"{say.number(density.low)}–{say.number(density.high)}"
    return f"{say.number(density.mean)} ({interval})"


def name_cells(blocks: Sequence[Block]) -> list[Cell]:
    """Return each block's name, over its estate and its species if there are several."""
    return [
        Cell(name, " ".join(filter(None, [estate, species])), is_bold=True)
        for estate, name, species in _name_parts(blocks)
    ]


def block_names(blocks: Sequence[Block]) -> list[str]:
    """Return each block's name on one line, with its estate and its species if there are several."""
    return [
        " ".join(filter(None, [estate, name, species and f"({species})"]))
        for estate, name, species in _name_parts(blocks)
    ]


def listed(chosen: Sequence[Block], blocks: Sequence[Block], say: Phrases) -> str:
    """Name the first few of `chosen`, which are some of `blocks`."""
    names = dict(zip(map(id, blocks), block_names(blocks), strict=True))
    first = [names[id(block)] for block in chosen[:_MAX_LISTED]]
    while len(first) > 1 and sum(map(len, first)) > _MAX_LIST_LENGTH:
        first.pop()
    text, rest = ", ".join(first), len(chosen) - len(first)
    return f"{text} {say('format.more', count=rest)}" if rest > 0 else text


def _name_parts(blocks: Sequence[Block]) -> list[tuple[str, str, str]]:
    has_estates = len({name_key(block.estate) for block in blocks}) > 1
    has_species = len(species_in(blocks)) > 1
    return [
        (
            _short(block.estate) if has_estates else "",
            _short(block.name),
            _short(block.species.name) if has_species else "",
        )
        for block in blocks
    ]


def _places(blocks: Sequence[Block]) -> set[tuple[str, str]]:
    return {block_key(block.estate, block.name) for block in blocks}


def _cells(block: Block, say: Phrases) -> list[Cell]:
    latest = block.latest
    round_, status = latest.round, latest.status
    fronds = say("decision.fronds", count=round_.fronds)
    return [
        Cell(density_text(latest, say), f"{fronds}, {say.day(round_.first)}"),
        Cell(say(f"status.{status}"), is_bold=True, tone=status),
        Cell(*advice(block, say), is_bold=block.action in ("treat", "late", "hatch")),
        Cell(say.day(latest.next_census), say("decision.overdue") if block.is_stale else ""),
    ]


def _short(text: str, length: int = _MAX_NAME_LENGTH) -> str:
    """A cell taller than a page could not be printed. The tables keep the whole text."""
    return text if len(text) <= length else f"{text[:length]}…"
