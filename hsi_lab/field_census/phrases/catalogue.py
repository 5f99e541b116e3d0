"""The report's wording, dates and numbers in each language. A language is one TOML file in this folder."""

import tomllib
from datetime import date
from pathlib import Path

from acquisition.errors import UsageError
from hsi_lab.field_census.records import Problem

LANGUAGES = ("en", "ms", "id")


class Phrases:
    """Call it with a phrase's key, and with the values that the phrase names."""

    def __init__(self, language: str) -> None:
        self.language = language.lower()
        if self.language not in LANGUAGES:
            raise UsageError(f"--language is {language}. Give en, ms (Malay) or id (Indonesian).")
        groups = tomllib.loads(Path(__file__).with_name(f"{self.language}.toml").read_text(encoding="utf-8"))
        self.all: dict[str, str] = {
            f"{group}.{name}": text for group, phrases in groups.items() for name, text in phrases.items()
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
        """`group` is ``problem`` or ``note``."""
        text = self(f"{group}.{problem.kind}", detail=problem.detail)
        where = self("format.row", number=problem.where) if problem.where.isdigit() else problem.where
        return f"{where}: {text}" if where else text
