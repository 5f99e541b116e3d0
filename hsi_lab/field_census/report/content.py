"""What the report says after page one, in which order."""

from collections import defaultdict
from collections.abc import Sequence

from hsi_lab.base.version import __version__
from hsi_lab.field_census.blocks import RECOUNT_AFTER_DAYS, Block
from hsi_lab.field_census.inputs import Crop, Inputs, ModelFacts
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import APART, STAGES
from hsi_lab.field_census.report import charts
from hsi_lab.field_census.report.decision import decision, listed, name_cells
from hsi_lab.field_census.report.evidence import CROPS_PER_BLOCK
from hsi_lab.field_census.report.parts import WIDTH_PT, Cell, Chart, Part, Report, Section, Table, Text
from hsi_lab.field_census.rounds import CASES_STAY_DAYS, MIN_PALMS
from hsi_lab.field_census.trays import stage_index

_NAME_PT, _CHART_PT, _PADDING_PT = 68, 200, 8
_MAX_PROBLEMS_SHOWN = 100


def compose(inputs: Inputs, blocks: Sequence[Block]) -> Report:
    """A section with nothing to show is left out."""
    say = Phrases(inputs.rules.language)
    sections = [decision(inputs, blocks, say)]
    for name, parts_of in (
        ("instars", _instars),
        ("trend", _trends),
        ("map", _maps),
        ("evidence", _evidence),
        ("check", _problems),
        ("method", _method),
    ):
        if parts := parts_of(inputs, blocks, say):
            sections.append(Section(name, say(f"{name}.heading"), parts))
    footer = [say("top.title"), say.day(inputs.issued), *[say("top.simulated_short")] * inputs.simulated]
    return Report(say, sections, " · ".join(footer))


def _instars(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    rows: list[list[Cell | Chart]] = []
    for block, name in zip(blocks, name_cells(blocks), strict=True):
        round_, mix, window = block.latest.round, block.latest.mix, block.latest.window
        tallies = {"unsure": round_.unsure, **dict(zip(APART, map(round, round_.apart), strict=True))}
        others = ", ".join(say(f"instars.{key}", count=count) for key, count in tallies.items() if count)
        when = say("instars.past") if window else "–"
        if window and window.latest:
            when = say("format.span", first=window.earliest, last=window.latest)
        if mix or others:
            bars = charts.instar_bars(mix, _CHART_PT - _PADDING_PT, say) if mix else Cell("–")
            critical = Cell(f"{mix.critical:.0%}" if mix else "–", is_bold=True)
            rows.append(
                [name, bars, critical, Cell(when), Cell(say("instars.staged", count=round_.staged), others)]
            )
    if not rows:
        return []
    is_corrected = any(block.latest.mix and block.latest.mix.corrected for block in blocks)
    names = ("block", "mix", "critical", "window", "tallies")
    headings = [say(f"column.{name}", stage=inputs.rules.last_treatable) for name in names]
    return [
        Text(f"{say('instars.intro')} {say('instars.corrected_intro') * is_corrected}", "quiet"),
        charts.stage_legend(),
        Table((_NAME_PT, _CHART_PT, 45, 97, 105), headings, rows),
    ]


def _trends(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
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
                say(f"trend.{trend}"), say("trend.change", before=before, after=after), trend != "steady"
            )
            line = charts.trend_line(block, inputs.rules.threshold, period, _CHART_PT - _PADDING_PT, say)
            rows.append([name, line, change, _efficacy(block, say)])
    headings = [say(f"column.{name}") for name in ("block", "rounds", "change", "efficacy")]
    return (
        [Text(say("trend.intro"), "quiet"), Table((_NAME_PT, _CHART_PT, 97, 150), headings, rows)]
        if rows
        else []
    )


def _efficacy(block: Block, say: Phrases) -> Cell:
    """The newest. The workbook has those of earlier rounds."""
    for each in reversed(block.rounds):
        if efficacy := each.efficacy:
            return Cell(
                say(f"trend.{efficacy.kind}", percent=say.number(efficacy.percent or 0, "z.0f")),
                say(f"trend.{efficacy.kind}_why", treated=efficacy.treated_on, counted=each.round.first),
            )
    return Cell("–")


def _maps(_inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    """One for each estate, since estates may lie far apart."""
    estates = defaultdict(list)
    for rank, (block, name) in enumerate(zip(blocks, name_cells(blocks), strict=True), start=1):
        if block.place:
            estates[name.detail].append((rank, block))
    if not estates:
        return []
    parts: list[Part] = [Text(say("map.intro"), "quiet"), charts.verdict_legend(say)]
    for estate, ranked in estates.items():
        parts += [Text(estate, "subheading")] * bool(estate)
        parts.append(charts.block_map(ranked, say("map.heading"), say))
    if unplaced := [block for block in blocks if not block.place]:
        parts.append(Text(say("map.unplaced", blocks=listed(unplaced, blocks, say)), "quiet"))
    return parts


def _evidence(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    def shown(crop: Crop) -> Cell:
        stage = crop.stage if stage_index(crop.stage) is not None else say("evidence.unstaged")
        length = f", {say.number(crop.length_mm)} mm" if crop.length_mm else ""
        caption = say("evidence.doubtful") if crop.is_doubtful else stage
        return Cell(
            caption + length, crop.source[-40:], tone="undecided" * crop.is_doubtful, picture=crop.picture
        )

    rows = []
    for block, name in zip(blocks, name_cells(blocks), strict=True):
        if cells := [
            shown(crop) for crop in inputs.crops if (crop.estate, crop.block) == (block.estate, block.name)
        ]:
            rows.append([name, *cells, *[Cell("")] * (CROPS_PER_BLOCK - len(cells))])
    widths = (_NAME_PT, *[(WIDTH_PT - _NAME_PT) / CROPS_PER_BLOCK] * CROPS_PER_BLOCK)
    return [Text(say("evidence.intro"), "quiet"), Table(widths, (), rows)] if rows else []


def _problems(inputs: Inputs, _blocks: Sequence[Block], say: Phrases) -> list[Part]:
    told = [(each, "problem") for each in inputs.problems] + [(each, "note") for each in inputs.notes]
    parts: list[Part] = [
        Text(say.problem(each, group), "body" if group == "problem" else "quiet")
        for each, group in told[:_MAX_PROBLEMS_SHOWN]
    ]
    if rest := len(told) - len(parts):
        parts.append(Text(say("check.rest", count=rest)))
    return parts


def _method(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    rules = inputs.rules
    durations = ", ".join(
        f"{stage} {shortest}" + f"–{longest}" * (longest > shortest)
        for stage, (shortest, longest) in zip(STAGES, rules.instar_days, strict=False)
    )
    days = {"durations": durations, "interval": rules.interval_days, "recount": RECOUNT_AFTER_DAYS}
    has_efficacy = any(
        each.efficacy and each.efficacy.kind == "corrected" for block in blocks for each in block.rounds
    )
    source = "method.register" if inputs.register else "method.workspace"
    paragraphs = [
        say("method.density"),
        say("method.verdict", palms=MIN_PALMS, days=CASES_STAY_DAYS),
        say("method.window", stage=rules.last_treatable, **days),
        *[say("method.efficacy")] * has_efficacy,
        *(
            [_model(model, inputs.simulated, say) for model in inputs.models.values()]
            or [say("method.field")]
        ),
        say("method.advice"),
    ]
    made = say(source, version=__version__, count=len(inputs.records), name=inputs.register)
    return [*map(Text, paragraphs), Text(made, "quiet")]


def _model(model: ModelFacts, simulated: bool, say: Phrases) -> str:
    sentences = [say("method.model", name=model.name), say("method.unvalidated")]
    if tested := model.validation:
        accuracy, low, high = (
            say.number(100 * each) for each in (tested["accuracy"], *tested["accuracy_interval"])
        )
        sentences[1] = say("method.validated", accuracy=accuracy, count=tested["larvae"], low=low, high=high)
    if model.simulated:
        sentences += [
            say("method.simulated"),
            *[say("method.not_corrected")] * (bool(tested) and not simulated),
        ]
    return " ".join(sentences)
