"""The station's words for fronds, shots and larvae. Each state has one word, wherever it is shown."""

from collections.abc import Iterable

from classifiers.model import FOREIGN, UNFAMILIAR, UNKNOWN
from hsi_lab.field_census.tally import MIN_PALMS_TO_STOP, Tally
from hsi_lab.field_census.trays import is_doubtful
from hsi_lab.pipeline.results import Larva, Sample, ScoredShot
from hsi_lab.station.language import tr, translatable

STATES = {
    "alive": translatable("alive"),
    "dead": translatable("dead"),
    "pupa": translatable("pupa"),
    "empty_case": translatable("empty case"),
    "debris": translatable("not a larva"),
}
_REASONS = {
    "unsure": translatable("between two stages"),
    UNFAMILIAR: translatable("unlike the training larvae"),
    FOREIGN: translatable("unlike the training larvae"),
    "doubtful": translatable("a close call"),
    "too_short": translatable("shorter than the model's stages"),
    "too_long": translatable("longer than the model's stages"),
    "by_length": translatable("staged by its length"),
    "edge": translatable("cut by the edge"),
    "touching": translatable("touching another"),
    "moved": translatable("moved"),
    "corrected": translatable("corrected"),
}
_ADVICE = {
    "few": translatable("Keep sampling: a stop needs {palms} palms or more."),
    "above": translatable("Stop: this block is above the threshold."),
    "below": translatable("Stop: this block is below the threshold."),
    "close": translatable("Keep sampling the planned palms."),
    "doubtful": translatable("Press Q to review the doubtful objects. They could change the verdict."),
    "life": translatable(
        "This block was treated, and dead cases look alive. Mark the larvae alive (V) or dead (D)."
    ),
    "other_classes": translatable("No verdict: this model's classes are not stages."),
}


def advice_of(tally: Tally) -> str:
    """Say whether sampling can stop."""
    if tally.advice_key not in _ADVICE:
        return tally.advice
    return tr(_ADVICE[tally.advice_key], palms=MIN_PALMS_TO_STOP)


def frond_name(sample: Sample) -> str:
    """Name a frond, as in ``block 7, palm 3, frond 17``."""
    parts = (
        (sample.block, tr("block {name}", name=sample.block)),
        (sample.row, tr("row {name}", name=sample.row)),
        (sample.palm, tr("palm {name}", name=sample.palm)),
        (sample.frond, tr("frond {name}", name=sample.frond)),
    )
    return ", ".join(text for value, text in parts if value) or tr("the shot")


def larvae_counted(count: int) -> str:
    """Write a number of larvae in the window's language."""
    return tr("1 larva") if count == 1 else tr("{count} larvae", count=count)


def stage_name(stage: str) -> str:
    """Return what the window calls a stage, or the lack of one."""
    if not stage:
        return tr("not staged")
    return tr("unknown") if stage in (UNKNOWN, "unsure") else stage


def stages_counted(counts: Iterable[tuple[str, int]], gap: str = " ") -> str:
    """List the stages that have larvae, as in ``3 S2, 1 unknown``."""
    return ", ".join(f"{count}{gap}{stage_name(stage)}" for stage, count in sorted(counts) if count)


def is_in_doubt(kind: str, flags: str) -> bool:
    """Tell whether the census doubts an object's count until a person has looked at it."""
    return is_doubtful(flags) or (kind == "clump" and "corrected" not in flags)


def needs_review(larva: Larva) -> bool:
    """Tell whether an object is doubtful, and no person has settled it."""
    return is_in_doubt(larva.kind, " ".join(larva.flags))


def what_it_is(larva: Larva) -> str:
    """Name an object's stage, or what it is instead of one live larva."""
    if larva.is_set_aside:
        return tr(STATES[larva.state])
    if larva.kind == "other":
        return tr("not a larva")
    if larva.kind == "clump":
        return tr("clump ×{count}", count=larva.count)
    return stage_name(larva.stage) if larva.stage else tr("larva")


def caption(larva: Larva) -> str:
    """Label an object in the image. The stage is spelt out, so that colour is never its only sign."""
    parts = [what_it_is(larva)]
    if needs_review(larva):
        parts.append("?")
    elif larva.count and larva.label:
        parts.append("✓")
    elif larva.count and larva.confidence is not None and larva.stage != UNKNOWN:
        parts.append(f"{larva.confidence:.0%}")
    if larva.state == "alive":
        parts.append(tr("alive"))
    return " ".join(parts)


def remarks(larva: Larva) -> str:
    """Put an object's flags into words."""
    flags = (flag for flag in larva.flags if flag != "whole")
    return ", ".join(dict.fromkeys(tr(_REASONS.get(flag, flag.replace("_", " "))) for flag in flags))


def shot_title(shot: ScoredShot, *, stored: bool) -> str:
    """Say which frond a shot is of, if it is stored, and what is on it."""
    parts = [] if shot.counted else [tr("NOT COUNTED")]
    if stored:
        parts.append(frond_name(shot.sample) if shot.sample.block else shot.path.name)
    if shot.model.whole and shot.larvae:
        parts.append(caption(shot.larvae[0]))
    elif stages := stages_counted(shot.stage_counts.items()):
        parts.append(f"{larvae_counted(shot.count)} ({stages})")
    else:
        parts.append(larvae_counted(shot.count))
    return ": ".join(parts)
