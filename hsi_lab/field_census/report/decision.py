"""Page one: which blocks to treat, and by when."""

from collections.abc import Sequence
from datetime import date, timedelta

from hsi_lab.field_census.blocks import Assessed, Block
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.parts import Cell, Part, Section, Table, Text
from hsi_lab.field_census.rounds import MIN_PALMS, ROUND_GAP_DAYS, ROUND_SPAN_DAYS
from hsi_lab.field_census.rules import Rules
from hsi_lab.workspace.fronds import name_key

MAX_MORE_FRONDS = 100
_MAX_LISTED = 12
_MAX_NAME_LENGTH = 80


def decision(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> Section:
    first = min(block.latest.round.first for block in blocks)
    last = max(block.latest.round.last for block in blocks)
    period = say.day(last) if first == last else say("format.span", first=first, last=last)
    threshold = say.number(inputs.rules.threshold, "g")
    parts: list[Part] = [
        Text(say("top.subtitle", period=period, threshold=threshold, issued=inputs.issued), "quiet")
    ]
    if inputs.simulated:
        parts.append(Text(say("top.simulated"), "warning"))
    lead, *rest = summary(blocks, say)
    parts += [Text(lead, "lead"), Text(" ".join(rest))]
    if inputs.problems:
        parts.append(
            Text(say("top.problems", count=len({each.where for each in inputs.problems})), "warning")
        )
    headings = [say(f"column.{name}") for name in ("block", "density", "verdict", "action", "next")]
    rows = [
        [Cell(str(rank)), name, *_cells(block, inputs.rules, last, say)]
        for rank, (block, name) in enumerate(zip(blocks, name_cells(blocks), strict=True), start=1)
    ]
    parts.append(Table((25, 68, 112, 66, 177, 67), ["", *headings], rows))
    estates = {name_key(block.estate): block.estate for block in blocks}
    estate = _short(estates.popitem()[1]) if len(estates) == 1 else ""
    return Section("decision", ": ".join(filter(None, [say("top.title"), estate])), parts)


def summary(blocks: Sequence[Block], say: Phrases) -> list[str]:
    """A sentence on the blocks to treat, then one for each other kind."""

    def those(*actions: str) -> list[Block]:
        return [block for block in blocks if block.action in actions]

    urgent = those("treat", "late")
    key = "no_treatment" if not urgent else "treat_only" if len(blocks) == 1 else "treat"
    sentences = [say(f"top.{key}", count=len(urgent), total=len(blocks), blocks=listed(urgent, blocks, say))]
    for key, chosen in (
        ("undecided", those("life", "doubtful", "sample")),
        ("treated", those("treated")),
        ("below", those("none")),
    ):
        if chosen:
            sentences.append(say(f"top.{key}", count=len(chosen), blocks=listed(chosen, blocks, say)))
    return sentences


def advice(block: Block, rules: Rules, say: Phrases) -> tuple[str, str]:
    """What to do, and why."""
    latest, action, stage = block.latest, block.action, rules.last_treatable
    round_, more, window = latest.round, latest.density.more_fronds, latest.window
    if action == "treat":
        is_ahead = block.treat_by and block.treat_by > round_.last
        what = say("decision.treat_by", day=block.treat_by) if is_ahead else say("decision.treat_now")
        why = say("decision.no_stages")
        if window:
            why = say("decision.window", stage=stage, earliest=window.earliest, latest=window.latest)
    elif action == "sample" and (more is None or more > MAX_MORE_FRONDS):
        what, why = say("decision.close"), say("decision.close_why", count=MAX_MORE_FRONDS)
    elif action == "sample":
        # Later fronds would start a new round.
        by = min(
            round_.last + timedelta(ROUND_GAP_DAYS),
            max(round_.first + timedelta(ROUND_SPAN_DAYS), round_.last),
        )
        what = say("decision.sample", count=more, day=by)
        why = say(
            "decision.few_why" if len(round_.palms) < MIN_PALMS else "decision.sample_why", count=MIN_PALMS
        )
    elif action == "none":
        what, why = say("decision.none"), say("decision.rising") * (latest.trend == "rising")
    else:
        what = say(f"decision.{action}", day=latest.next_census)
        count = round_.unchecked if action == "life" else round_.doubtful
        why = say(
            f"decision.{action}_why", stage=stage, count=count, day=block.treated_since or round_.treated_on
        )
    return what, f"{why} {say('decision.control') * (round_.control == 'yes')}".strip()


def density_text(assessed: Assessed, say: Phrases) -> str:
    density, interval = assessed.density, say("decision.no_interval")
    if len(assessed.round.palms) >= MIN_PALMS:
        interval = f"{say.number(density.low)}–{say.number(density.high)}"
    return f"{say.number(density.mean)} ({interval})"


def name_cells(blocks: Sequence[Block]) -> list[Cell]:
    """With their estates, if there are several."""
    has_several = len({name_key(block.estate) for block in blocks}) > 1
    return [Cell(_short(block.name), _short(block.estate) * has_several, is_bold=True) for block in blocks]


def listed(chosen: Sequence[Block], blocks: Sequence[Block], say: Phrases) -> str:
    cells = dict(zip(map(id, blocks), name_cells(blocks), strict=True))
    names = [f"{cells[id(block)].detail} {cells[id(block)].text}".strip() for block in chosen[:_MAX_LISTED]]
    rest = len(chosen) - len(names)
    return ", ".join(names) + f" {say('format.more', count=rest)}" * bool(rest)


def _cells(block: Block, rules: Rules, newest: date, say: Phrases) -> list[Cell]:
    latest = block.latest
    round_, density = latest.round, latest.density
    fronds = say("decision.fronds", count=len(round_.frond_counts))
    return [
        Cell(density_text(latest, say), f"{fronds}, {say.day(round_.first)}"),
        Cell(say(f"verdict.{density.verdict}"), is_bold=True, tone=density.verdict),
        Cell(*advice(block, rules, say), is_bold=block.action in ("treat", "late")),
        Cell(say.day(latest.next_census), say("decision.overdue") * (latest.next_census < newest)),
    ]


def _short(name: str) -> str:
    """A cell taller than a page could not be printed. The tables keep the whole name."""
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[:_MAX_NAME_LENGTH]}…"
