"""What the report says after page one, in which order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from classifiers.model import UNKNOWN
from classifiers.species import Species
from hsi_lab.base.version import __version__
from hsi_lab.field_census.blocks import RECOUNT_AFTER_DAYS, Block
from hsi_lab.field_census.findings import note_lines, problem_lines, reading_lines
from hsi_lab.field_census.inputs import Inputs, ModelFacts, ShownLarva
from hsi_lab.field_census.maps.figure import map_figure
from hsi_lab.field_census.maps.layers import MapLayer
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import APART
from hsi_lab.field_census.report import charts
from hsi_lab.field_census.report.decision import (
    decision,
    listed,
    marked_if_estimate,
    name_cells,
    species_in,
    title,
)
from hsi_lab.field_census.report.evidence import CROPS_PER_BLOCK
from hsi_lab.field_census.report.forecast import forecast_parts, product_parts
from hsi_lab.field_census.report.parts import WIDTH_PT, Cell, Chart, Part, Report, Section, Table, Text
from hsi_lab.field_census.report.pdf import rows_that_fit
from hsi_lab.field_census.rounds import CASES_STAY_DAYS, MIN_PALMS
from hsi_lab.field_census.rules import FIRST_SAMPLE_PALMS, stages_of, treatable_stages

_NAME_PT, _CHART_PT, _PADDING_PT = 68, 200, 8
_MAX_PROBLEMS_SHOWN = 100
_MAX_TITLE_LENGTH = 120


def compose(inputs: Inputs, blocks: Sequence[Block], layers: Sequence[MapLayer]) -> Report:
    """Lay out the whole report. A section with nothing to show is left out."""
    say = Phrases(inputs.rules.language, inputs.rules.species[0])
    sections = _within_one_page(decision(inputs, blocks, say), say)
    parts_by_section: dict[str, Sequence[Part]] = {
        "instars": _instars(blocks, say),
        "forecast": forecast_parts(inputs, blocks, say),
        "trend": _trends(blocks, say),
        "products": product_parts(inputs, blocks, say),
        "map": _maps(layers, blocks, say),
        "evidence": _evidence(inputs, blocks, say),
        "check": _problems(inputs, blocks, say),
        "reading": [Text(line, "quiet") for line in reading_lines(inputs, say)],
        "method": _method(inputs, blocks, say),
    }
    for name, parts in parts_by_section.items():
        if parts:
            sections.append(Section(name, say(f"{name}.heading"), parts))
    footer = [title(blocks, say), say.day(inputs.issued)]
    if inputs.simulated:
        footer.append(say("top.simulated_short"))
    return Report(say, sections, " · ".join(footer))


def _within_one_page(first: Section, say: Phrases) -> list[Section]:
    """Move the rows of the ranking that do not fit on page one into a section of their own."""
    *paragraphs, ranking = first.parts
    assert isinstance(ranking, Table)
    count = rows_that_fit(first.heading, paragraphs, ranking)
    if not (rest := ranking.rows[count:]):
        return [first]
    shown: list[Part] = [
        replace(ranking, rows=ranking.rows[:count]),
        Text(say("ranking.rest", count=len(rest)), "quiet"),
    ]
    return [
        replace(first, parts=[*paragraphs, *shown]),
        Section("ranking", say("ranking.heading"), [replace(ranking, rows=rest)]),
    ]


def _instars(blocks: Sequence[Block], say: Phrases) -> list[Part]:
    rows: list[list[Cell | Chart]] = []
    for block, name in zip(blocks, name_cells(blocks), strict=True):
        round_, mix = block.latest.round, block.latest.mix
        tallies = {"unsure": round_.unsure, **dict(zip(APART, map(round, round_.apart), strict=True))}
        others = ", ".join(say(f"instars.{key}", count=count) for key, count in tallies.items() if count)
        if mix or others:
            bars = (
                charts.instar_bars(mix, stages_of(block.species), _CHART_PT - _PADDING_PT, say)
                if mix
                else Cell("–")
            )
            critical = Cell(f"{mix.critical:.0%}" if mix and mix.critical is not None else "–", is_bold=True)
            rows.append([name, bars, critical, Cell(say("instars.staged", count=round_.staged), others)])
    if not rows:
        return []
    intro = [say("instars.intro")]
    if any(block.latest.mix and block.latest.mix.corrected for block in blocks):
        intro.append(say("instars.corrected_intro"))
    species = species_in([block for block in blocks if block.latest.mix])
    lasts = {stages[-1] for stages in map(treatable_stages, species) if stages}
    stage = lasts.pop() if len(lasts) == 1 else ""
    names = ("block", "mix", "critical" if stage else "critical_mixed", "tallies")
    headings = [say(f"column.{name}", stage=stage or say("column.treatable")) for name in names]
    parts: list[Part] = [Text(" ".join(intro), "quiet")]
    for each in species:
        if len(species) > 1:
            parts.append(Text(each.name, "quiet"))
        parts.append(charts.stage_legend(stages_of(each)))
    return [*parts, Table((_NAME_PT, _CHART_PT, 65, 182), headings, rows)]


def _trends(blocks: Sequence[Block], say: Phrases) -> list[Part]:
    period = (
        min(block.rounds[0].round.first for block in blocks),
        max(block.latest.round.first for block in blocks),
    )
    rows: list[list[Cell | Chart]] = []
    for block, name in zip(blocks, name_cells(blocks), strict=True):
        if len(block.rounds) > 1 and period[0] < period[1]:
            before, after = (say.number(each.density.mean) for each in block.rounds[-2:])
            trend = block.latest.trend
            change = Cell(
                say("status.pupated" if block.latest.status == "pupated" else f"trend.{trend}"),
                say("trend.change", before=before, after=after),
                trend != "steady",
            )
            line = charts.trend_line(block, block.threshold or 0, period, _CHART_PT - _PADDING_PT, say)
            rows.append([name, line, change, _efficacy(block, say)])
    headings = [say(f"column.{name}") for name in ("block", "rounds", "change", "efficacy")]
    return (
        [Text(say("trend.intro"), "quiet"), Table((_NAME_PT, _CHART_PT, 97, 150), headings, rows)]
        if rows
        else []
    )


def _efficacy(block: Block, say: Phrases) -> Cell:
    """Return the newest efficacy. The workbook has those of earlier rounds."""
    for each in reversed(block.rounds):
        if efficacy := each.efficacy:
            return Cell(
                say(f"trend.{efficacy.kind}", percent=say.number(efficacy.percent or 0, "z.0f")),
                say(f"trend.{efficacy.kind}_why", treated=efficacy.treated_on, counted=each.round.first),
            )
    return Cell("–")


def _maps(layers: Sequence[MapLayer], blocks: Sequence[Block], say: Phrases) -> list[Part]:
    if not layers:
        return []
    parts: list[Part] = [
        Text(f"{say('map.intro')} {say('mapping.intro')}", "quiet"),
        charts.status_legend(say),
    ]
    for layer in layers:
        if layer.title:
            parts.append(Text(layer.title[:_MAX_TITLE_LENGTH], "subheading"))
        parts.append(map_figure(layer, say))
    placed = {id(each.block) for layer in layers for each in layer.blocks}
    if unplaced := [block for block in blocks if id(block) not in placed]:
        parts.append(Text(say("map.unplaced", blocks=listed(unplaced, blocks, say)), "quiet"))
    return parts


def _evidence(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    def shown(crop: ShownLarva) -> Cell:
        stage = say("evidence.unstaged") if crop.stage in ("", UNKNOWN) else crop.stage
        length = f", {say.number(crop.length_mm)} mm" if crop.length_mm else ""
        caption = say("evidence.doubtful") if crop.is_doubtful else stage
        return Cell(
            caption + length,
            crop.source[-40:],
            tone="undecided" if crop.is_doubtful else "",
            picture=crop.picture,
        )

    rows, crops = [], defaultdict(list)
    for crop in inputs.crops:
        crops[crop.estate, crop.block].append(shown(crop))
    for block, name in zip(blocks, name_cells(blocks), strict=True):
        if cells := crops.pop((block.estate, block.name), None):
            rows.append([name, *cells, *[Cell("")] * (CROPS_PER_BLOCK - len(cells))])
    widths = (_NAME_PT, *[(WIDTH_PT - _NAME_PT) / CROPS_PER_BLOCK] * CROPS_PER_BLOCK)
    return [Text(say("evidence.intro"), "quiet"), Table(widths, (), rows)] if rows else []


def _problems(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    lines = [Text(line) for line in problem_lines(inputs, blocks, say)]
    lines += [Text(line, "quiet") for line in note_lines(inputs, blocks, say)]
    parts: list[Part] = [*lines[:_MAX_PROBLEMS_SHOWN]]
    if rest := len(lines) - len(parts):
        parts.append(Text(say("check.rest", count=rest)))
    return parts


def _method(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    rules = inputs.rules
    paragraphs = [say("method.density"), say("method.verdict", palms=MIN_PALMS, days=CASES_STAY_DAYS)]
    if rules.tails.topped_up < rules.tails.first:
        paragraphs.append(say("method.top_up", palms=FIRST_SAMPLE_PALMS))
    paragraphs += [_durations(species, say) for species in species_in(blocks)]
    paragraphs.append(say("method.next", interval=rules.interval_days, recount=RECOUNT_AFTER_DAYS))
    if any(each.efficacy and each.efficacy.kind == "corrected" for block in blocks for each in block.rounds):
        paragraphs.append(say("method.efficacy"))
    paragraphs += [_model(model, inputs.simulated, say) for model in inputs.models.values()]
    paragraphs += [
        say(
            "method.finder",
            name=finder.name,
            count=finder.errors.found + finder.errors.missed,
            recall=say.number(100 * finder.errors.recall),
            precision=say.number(100 * finder.errors.precision),
        )
        for finder in inputs.finders.values()
    ]
    if not inputs.models:
        paragraphs.append(say("method.field"))
    paragraphs.append(say("method.advice"))
    source = "method.register" if inputs.register else "method.workspace"
    count = sum(record.is_counted for record in inputs.records)
    made = say(source, version=__version__, count=count, name=inputs.register)
    return [*map(Text, paragraphs), Text(made, "quiet")]


def _durations(species: Species, say: Phrases) -> str:
    treatable = treatable_stages(species)
    spans = [
        f"{stage.name} {'–'.join(say.number(days, 'g') for days in dict.fromkeys(stage.days))}"
        for stage in species.stages
        if stage.days
    ]
    if not (treatable and spans):
        return say("method.no_window", species=species.name)
    return say(
        "method.window",
        species=species.name,
        durations=marked_if_estimate(", ".join(spans), species, "days", say),
        stage=marked_if_estimate(treatable[-1], species, "treatable", say),
    )


def _model(model: ModelFacts, simulated: bool, say: Phrases) -> str:
    sentences = [say("method.model", name=model.name), say("method.unvalidated")]
    if tested := model.validation:
        accuracy, low, high = (
            say.number(100 * each) for each in (tested["accuracy"], *tested["accuracy_interval"])
        )
        sentences[1] = say("method.validated", accuracy=accuracy, count=tested["larvae"], low=low, high=high)
    if model.simulated:
        sentences.append(say("method.simulated"))
        if tested and not simulated:
            sentences.append(say("method.not_corrected"))
    return " ".join(sentences)
