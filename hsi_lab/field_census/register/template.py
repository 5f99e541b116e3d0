"""Write a blank register."""

from pathlib import Path

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import replacing
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.documents.workbooks import new_workbook
from hsi_lab.field_census.phrases.catalogue import LANGUAGES, Phrases
from hsi_lab.field_census.register.words import HEADINGS

_COUNT_HEADINGS = {
    "larvae": "larvae, ulat hidup, ulat hidup",
    **{f"S{number}": f"S{number}, S{number}, S{number}" for number in range(1, 8)},
    "dead": "dead, ulat mati, ulat mati",
    "pupae": "pupae, pupa, pupa",
}
_COLUMNS = (
    *("estate", "block", "date", "palm", "frond", "shot", *_COUNT_HEADINGS),
    *(
        "round",
        "treated_on",
        "control",
        "life_checked",
        "latitude",
        "longitude",
        "row",
        "tray",
        "species",
        "notes",
    ),
)
_STYLES = {"date": "d mmm yyyy", "treated_on": "d mmm yyyy"}
_LAST_CHECKED_ROW = 100_000


def write_template(path: Path, language: str = "en") -> None:
    """Write a blank register. A workbook keeps block 007 as text, checks counts, and has a guide."""
    say = Phrases(language)
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"--template is {path}. Give a name that ends in .xlsx or .csv.")
    if path.exists():
        raise HsiLabError(f"{path} exists, and may hold counts. Give another name.")
    spellings = HEADINGS | _COUNT_HEADINGS
    headings = {name: spellings[name].split(", ")[LANGUAGES.index(say.language)] for name in _COLUMNS}
    with replacing(path) as staged:
        if path.suffix.lower() == ".csv":
            write_csv(staged, [headings.values()])
            return
        with new_workbook(staged) as book:
            sheet, guide = book.add_worksheet("register"), book.add_worksheet(say("template.sheet"))
            for column, (name, heading) in enumerate(headings.items()):
                is_count = name in _COUNT_HEADINGS
                style = "0" if is_count else _STYLES.get(name, "@")
                shown_as = book.add_format({"num_format": style})
                sheet.set_column(column, column, max(len(heading) + 3, 6 if is_count else 13), shown_as)
                if is_count:
                    rule = {"validate": "integer", "criteria": ">=", "value": 0}
                    sheet.data_validation(1, column, _LAST_CHECKED_ROW, column, rule)
            sheet.write_row(0, 0, headings.values(), book.add_format({"bold": True, "bottom": 1}))
            sheet.freeze_panes(1, 0)
            guide.set_column(0, 0, 110, book.add_format({"text_wrap": True}))
            guide.write_column(0, 0, say("template.guide", **headings).splitlines())
