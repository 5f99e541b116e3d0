"""Write the census form for ODK Collect and KoboToolbox, in the three languages.

Both its questions' names and their labels are headings of a register, since Kobo can export either.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from classifiers.species import Species
from hsi_lab.documents.workbooks import Sheets, new_workbook
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.planning.sampling import BlockPlan

FORM_ID = "hsi_lab_census"

_LANGUAGE_NAMES = {"en": "English (en)", "ms": "Bahasa Melayu (ms)", "id": "Bahasa Indonesia (id)"}
_COUNT = ". >= 0 and . < 10000"


class _Question(NamedTuple):
    """A row of the sheet `survey`, but for its texts. The fields are named as its columns are."""

    type: str
    name: str
    required: str = ""
    default: str = ""
    constraint: str = ""
    appearance: str = ""
    choice_filter: str = ""
    parameters: str = ""


def write_form(path: Path, plans: Sequence[BlockPlan], species: Species, language: str) -> None:
    """Write an XLSForm with one submission for each frond. It opens in `language`."""
    voices = list(map(Phrases, _LANGUAGE_NAMES))
    estates = list(dict.fromkeys(plan.block.estate for plan in plans))
    survey = [
        [*question, *(text for say in voices for text in _texts(question.name, species, say))]
        for question in _questions(estates, plans[0].frond, species)
    ]
    choices = [
        ["estates", estate, "", *[_literal(estate)] * len(voices)] for estate in estates if all(estates)
    ]
    for plan in plans:
        choices.append(
            ["blocks", plan.block.name, plan.block.estate, *[_literal(plan.block.name)] * len(voices)]
        )
    settings = {
        "form_title": Phrases(language)("form.title"),
        "form_id": FORM_ID,
        "version": f"{datetime.now():%y%m%d%H%M}",  # a server takes a changed form only with a new version
        "default_language": _LANGUAGE_NAMES[language],
        "instance_name": "concat(${block}, ' ', ${row}, '-', ${palm})",
        "allow_choice_duplicates": "yes",  # two estates may each have a block 1
        "clean_text_values": "no",
    }
    with new_workbook(path) as book:
        for name, header, rows in (
            ("survey", [*_Question._fields, *_translated("label", "hint", "constraint_message")], survey),
            ("choices", ["list_name", "name", "estate", *_translated("label")], choices),
            ("settings", list(settings), [list(settings.values())]),
        ):
            sheet = Sheets(book, name, header, (22, 22))
            for row in rows:
                sheet.append(row)


def _questions(estates: Sequence[str], frond: str, species: Species) -> Iterator[_Question]:
    yield _Question("date", "date", "yes", "today()", ". <= today()")
    if all(estates):
        yield _Question("select_one estates", "estate", "yes", "${last-saved#estate}")
    own_blocks = "estate = ${estate}" if all(estates) else ""
    yield _Question(
        "select_one blocks", "block", "yes", "${last-saved#block}", "", "minimal autocomplete", own_blocks
    )
    yield _Question("integer", "row", "yes", constraint=". > 0")
    yield _Question("integer", "palm", "yes", constraint=". > 0")
    yield _Question("integer", "frond", "yes", frond, ". > 0")
    yield _Question("geopoint", "position")
    yield _Question("image", "photo", parameters="max-pixels=3000")
    stages = [_stage_field(index) for index in range(len(species.stages))]
    staged = " + ".join(f"coalesce(${{{stage}}}, 0)" for stage in stages) or "0"
    yield _Question("integer", "larvae", "${photo} = ''", constraint=f"{_COUNT} and . >= {staged}")
    for name in ("dead", "pupae", *stages):
        yield _Question("integer", name, constraint=_COUNT)


def _stage_field(index: int) -> str:
    return f"S{index + 1}"


def _texts(name: str, species: Species, say: Phrases) -> tuple[str, str, str]:
    """Return a question's label, its hint, and what it says to a wrong answer."""
    if f"form.{name}" not in say.all:
        stage = species.stages[int(name[1:]) - 1]
        return _literal(stage.name), say("form.stage_hint"), say("form.count_check")
    hint = say.all.get(f"form.{name}_hint", "")
    return say(f"form.{name}"), hint, say.all.get(f"form.{name}_check", say("form.count_check"))


def _translated(*columns: str) -> list[str]:
    return [f"{column}::{language}" for language in _LANGUAGE_NAMES.values() for column in columns]


def _literal(text: str) -> str:
    """Keep a label from being read as a reference to an answer, or as HTML."""
    return text.replace("${", "$\N{ZERO WIDTH SPACE}{").replace("<", "<\N{ZERO WIDTH SPACE}")
