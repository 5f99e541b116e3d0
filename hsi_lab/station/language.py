"""The window's language. English text is the key into a TOML file of translations in `languages/`."""

import tomllib
from pathlib import Path

from acquisition.errors import UsageError

LANGUAGES = {"en": "English", "ms": "Bahasa Melayu", "id": "Bahasa Indonesia"}

_language = "en"
_translations: dict[str, str] = {}


def use_language(language: str) -> None:
    """Translate into ``en``, ``ms`` or ``id`` from now on, in the whole process."""
    global _language, _translations
    language = language.casefold()
    if language not in LANGUAGES:
        raise UsageError(f"--language is {language}. Give en, ms (Malay) or id (Indonesian).")
    _language, _translations = language, translations_into(language)


def current_language() -> str:
    """Return the code of the window's language, such as ``ms``."""
    return _language


def translations_into(language: str) -> dict[str, str]:
    """Return a language's texts, by their English ones."""
    if language == "en":
        return {}
    path = Path(__file__).with_name("languages") / f"{language}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def tr(text: str, **values: object) -> str:
    """Translate a text and fill in its named values. One with no translation stays as it is.

    >>> tr("block {block}", block="007")
    'block 007'
    """
    translated = _translations.get(text, text)
    return translated.format_map(values) if values else translated


def translatable(text: str) -> str:
    """Mark a text that reaches `tr` through a variable, so that the check of the translations sees it."""
    return text


def decimal(value: float, style: str = ".1f") -> str:
    """Format a number with the language's decimal mark, which is a comma in Indonesian."""
    text = format(value, style)
    return text.replace(".", ",") if _language == "id" else text
