"""The report's wording, dates and numbers in each language. A language is one TOML file in this folder."""

import re
import tomllib
from collections.abc import Mapping
from datetime import date
from functools import cache
from pathlib import Path

from acquisition.errors import UsageError
from classifiers.species import Species
from hsi_lab.field_census.records import Problem, row_of

LANGUAGES = ("en", "ms", "id")


@cache
def _phrases_of(language: str) -> Mapping[str, str]:
    groups = tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text(encoding="utf-8"))
    return {f"{group}.{name}": text for group, phrases in groups.items() for name, text in phrases.items()}


class Phrases:
    """The phrases of one language. Call it with a phrase's key, and with the values that the phrase names.

    Parameters
    ----------
    language
        One of `LANGUAGES`.
    species
        Where its sampling unit is not the frond, the phrases speak of that unit, and of plants.
    """

    def __init__(self, language: str, species: Species | None = None) -> None:
        self.language = str(language).lower()
        if self.language not in LANGUAGES:
            raise UsageError(f"--language is {language}. Give en, ms (Malay) or id (Indonesian).")
        self.all = _phrases_of(self.language)
        if species and species.sampling_unit != "frond":
            self._replace_word(self.all["format.frond"], species.sampling_unit)
            self._replace_word(self.all["format.palm"], self.all["format.plant"])

    def _replace_word(self, old: str, new: str) -> None:
        singular = new.replace("{", "{{").replace("}", "}}")
        plural = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(?<=ea)f$", "ve", singular))
        plural += "es" if plural.endswith(("s", "x", "ch", "sh")) else "s"
        word = re.compile(rf"(?<![\w{{]){old}(s?)\b")
        self.all = {
            key: word.sub(lambda match: plural if match[1] else singular, text)
            for key, text in self.all.items()
        }

    def __call__(self, key: str, **values: object) -> str:
        """Where `count` is 1, a phrase's ``_one`` form is taken if the language has it."""
        text = self.all.get(f"{key}_one" if values.get("count") == 1 else key) or self.all[key]
        return text.format_map(
            {name: self.day(value) if isinstance(value, date) else value for name, value in values.items()}
        )

    def day(self, day: date) -> str:
        return f"{day.day}\N{NBSP}{self.all['format.months'].split()[day.month - 1]}\N{NBSP}{day.year}"

    def number(self, value: float, style: str = ".1f") -> str:
        return format(value, style).replace(".", self.all["format.decimal"]).replace("-", "−")

    def problem(self, problem: Problem, group: str) -> str:
        """Return a problem as a sentence. `group` is ``problem`` or ``note``."""
        text = self(f"{group}.{problem.kind}", detail=problem.detail)
        where = problem.where
        if where.rpartition("!")[2].isdecimal():
            sheet, number = row_of(where)
            where = ", ".join(filter(None, [sheet, self("format.row", number=number)]))
        return f"{where}: {text}" if where else text
