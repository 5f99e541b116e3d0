"""Work out what a column's heading means."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from acquisition.errors import UsageError
from classifiers.species import Species, default_species, shipped_species
from hsi_lab.documents.sheets import heading_key
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.dates import date_in

LIVE_FIELDS = frozenset({"live", "larvae", "total", "per_frond"})
"""Counts headed as live, as plain larvae, as a total that may include the dead, and as a rate."""
COUNT_FIELDS = LIVE_FIELDS | {"dead", "pupae"}
# Ranks of `Meaning`.
TAUGHT = -1
PREFIXED = 1
FALLBACK = 2

_MAX_HEADING_LENGTH = 200
_WORD = re.compile(r"[^\W\d_]+|\d+")
_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii")
_NUMBER = r"(\d{1,2}|vi{0,3}|iv|i{1,3})(?:st|nd|rd|th)?(?![^\W_])"
_STAGE_WORD = r"(?:instars?|stages?|stadia|stadium|inst?|s|l|i(?=\s*\d))[\s._-]*"
_TO = r"(?:\s*(?:[-–—_/&+,]|to|s/?d|hingga|sampai|and|dan)\s*)"
_STAGES = (
    re.compile(rf"(?<![^\W_]){_STAGE_WORD}{_NUMBER}(?:{_TO}(?:{_STAGE_WORD})?{_NUMBER})*"),
    re.compile(rf"(?<![^\W_]){_NUMBER}(?:{_TO}{_NUMBER})*[\s_-]*(?:instars?|stages?)"),
)
_MARK = r"[\s._-]*(?:no|ke|number)?[\s._#-]*"
_PALM_WORD = "(?:palms?|pokok|pohon|trees?|pkk|plant|sample|sampel|p)"
_PLACES = {
    "fronds": re.compile(r"(?<![^\W_])([1-9]\d?) ?(?:fronds|pelepah)(?![^\W_])"),
    "frond": re.compile(rf"(?<![^\W_])(?:frond|pelepah|leaf|daun|f){_MARK}(\d{{1,2}})(?![^\W_])"),
    "palm": re.compile(rf"(?<![^\W_]){_PALM_WORD}{_MARK}(\d+)(?![^\W_])"),
    "round": re.compile(rf"(?<![^\W_])(?:round|pusingan|rotasi){_MARK}(\d+)(?![^\W_])"),
}
BLOCK_NAMED = re.compile(
    r"\b(?:block|blok|blk|field)\b\.?\s*(?:no\b\.?|#)?\s*(?!(?:no|id|by|of)\b)"
    r"((?:[a-z]{1,2}[ -])?[\w/.-]*\d[\w/-]*|[a-z]{1,2}\b)",
    re.IGNORECASE,
)
BAGWORM_NAMED = re.compile("bagworm|bungkus|kant[ou]ng", re.IGNORECASE)
_SIZE_RANGE = re.compile(r"\(?[<>≤≥]? ?\d[\d.,\s–-]*[mc]m\)?")
_CROWN_LEVEL = re.compile(r"\b(upper|top|middle|mid|lower|bottom) frond\b|\bpelepah (atas|tengah|bawah)\b")
_REPEAT = re.compile(r"^.*\[(\d+)\][/-]")  # a form's repeated group, flattened
_OTHER_PESTS = re.compile(
    r"\b(?:(?:setora|setothosea|darna|clania|cremastopsyche|thosea|parasa|birthosea)(?:[ _][a-z]{4,})?"
    r"|ulat api|ulat beluncas|ulat bulu|nettle caterpillars?)\b"
)
_FIELD_OF = {
    heading_key(heading): field
    for field, headings in words.HEADINGS.items()
    for heading in headings.split(",")
}
_FALLBACK_OF = {
    heading_key(heading): (field, rank)
    for field, headings in words.FALLBACK_HEADINGS.items()
    for rank, heading in enumerate(headings.split(","), start=FALLBACK)
}


class Meaning(NamedTuple):
    """What a column holds."""

    field: str
    stage: str = ""
    """Of a count: a stage such as ``L3``, a group such as ``L1-L3``, or a key of `words.SIZES`."""
    of: tuple[tuple[str, str], ...] = ()
    """The fields that the heading itself gives, such as the palm in "Palm 3"."""
    rank: int = 0
    """Where two columns have one meaning, the lower rank wins."""


class Vocabulary:
    """The headings and species names that a census understands.

    Parameters
    ----------
    species
        The census's own species. The shipped ones are known too.
    taught
        What a user said that some headings mean, in words that are understood already.

    Examples
    --------
    >>> vocabulary = Vocabulary(taught={"Kiraan A": "dead"})
    >>> vocabulary.meaning("No. Blok").field, vocabulary.meaning("kiraan a").field
    ('block', 'dead')
    >>> vocabulary.meaning("Metisa L1-L3")
    Meaning(field='larvae', stage='L1-L3', of=(('species', 'Metisa plana'),), rank=0)
    """

    def __init__(self, species: Sequence[Species] = (), taught: Mapping[str, str] | None = None) -> None:
        species = species or [default_species()]
        others = [each for each in shipped_species() if not any(each.is_same(own) for own in species)]
        self.species = [*species, *others]
        self._names = {
            " ".join(_WORD.findall(name.casefold())): each.name
            for each in reversed(self.species)
            for name in (each.name, *each.aliases)
        }
        spellings = (name.replace(" ", r"[\W_]*") for name in sorted(self._names, key=len, reverse=True))
        self._species_named = re.compile(rf"(?<![^\W_])(?:{'|'.join(spellings)})(?![^\W_])")
        self._epithets = {each.name.split()[-1]: each.name for each in shipped_species()}
        self._taught: dict[str, Meaning] = {}
        self._taught = {heading_key(name): self._lesson(name, text) for name, text in (taught or {}).items()}
        self.meaning = cache(self._meaning)
        self.species_in = cache(self._species_in)

    def stacked_meaning(self, parts: Sequence[str]) -> Meaning | None:
        """Return the meaning of a heading that is spread over several header rows, from the top down."""
        if len(parts) < 2:
            return self.meaning(parts[0]) if parts else None
        if whole := self.meaning(" ".join(parts)):
            return whole
        top, rest = self.meaning(parts[0]), self.stacked_meaning(parts[1:])
        if rest and rest.field not in COUNT_FIELDS:
            return rest
        if top and top.field == "notes" and not words.NO_COUNT.isdisjoint(words_in(parts[0])):
            return top
        if rest and top and top.field in COUNT_FIELDS:  # one heading in two languages, or else unclear
            return rest if (top.field in LIVE_FIELDS) == (rest.field in LIVE_FIELDS) else None
        if rest:
            return rest._replace(rank=PREFIXED)
        return top if top and top.field not in COUNT_FIELDS and not parts[-1].isdigit() else None

    def pest_in(self, title: str) -> str | None:
        """Return the one pest that a title names, whether or not it is a known species."""
        others = _OTHER_PESTS.findall(title.casefold())
        if (known := self.species_in(title)) or not others:
            return known
        # "Bagworms and nettle caterpillars" is no title of either.
        return None if BAGWORM_NAMED.search(title) else others[-1].capitalize()

    def pests_in(self, text: str) -> set[str]:
        """Return every pest that a note names, also by its epithet alone."""
        plain = " ".join(_WORD.findall(text.casefold()))
        names = {self.species_in(name) or name for name in self._species_named.findall(plain)}
        names.update(self._epithets[word] for word in plain.split() if word in self._epithets)
        return names | {self.species_in(name) or name.capitalize() for name in _OTHER_PESTS.findall(plain)}

    def _lesson(self, heading: str, text: str) -> Meaning:
        if heading_key(text) in ("ignore", "ignored"):
            return Meaning("notes", rank=TAUGHT)
        field = text.strip().casefold()
        meaning = Meaning(field) if field in words.HEADINGS else self._meaning(text)
        if meaning is None:
            raise UsageError(
                f"--heading {heading}={text} gives no meaning that is known. Give a column of the register, "
                "such as block, row, larvae or S1-S3, or give ignore."
            )
        return meaning._replace(rank=TAUGHT)

    def _meaning(self, heading: str) -> Meaning | None:
        key = heading_key(heading)
        if key in self._taught:
            return self._taught[key]
        if not key or len(heading) > _MAX_HEADING_LENGTH:
            return None
        if meaning := self._plain_meaning(heading):
            return meaning
        if meaning := self._annotated_meaning(heading):
            return meaning
        if not words.NO_COUNT.isdisjoint(words_in(heading)):
            return Meaning("notes")
        return self._prefixed_meaning(heading)

    def _plain_meaning(self, heading: str) -> Meaning | None:
        key, found = heading_key(heading), words_in(heading)
        if key in _FIELD_OF and "%" not in heading:
            return Meaning(_FIELD_OF[key])
        bare = "".join(word for word in found if word not in words.NAME_FILLERS)
        if bare in _FIELD_OF and "%" not in heading:
            return Meaning(_FIELD_OF[bare])
        unnumbered = "".join(word for word in found if word not in ("no", "id", "name", "number", "code"))
        if unnumbered in _FALLBACK_OF:
            field, rank = _FALLBACK_OF[unnumbered]
            return Meaning(field, rank=rank)
        if words.DAY & set(found) and words.VISIT & set(found) and set(found) <= words.DAY | words.VISIT:
            return Meaning("date", rank=PREFIXED)
        is_a_share = "%" in heading or not words.SHARE.isdisjoint(found)
        if (
            is_a_share
            and found
            and set(found) <= words.SHARE | words.FROND | words.EXAMINED | {"of", "the", "a"}
        ):
            return Meaning("share")
        if "%" in heading:
            return None
        return _number_examined(found) or self._count_meaning(heading)

    def _annotated_meaning(self, heading: str) -> Meaning | None:
        """Understand ``Date (dd/mm/yyyy)``, ``Small (<5 mm)`` and ``Blok / Block``."""
        heading = _SIZE_RANGE.sub("", heading)
        bare = re.sub(r"\(.*\)|\[\D*\]", "", heading)
        meanings = {self._plain_meaning(part) for part in re.split(r"[/\n]", bare) if part.strip()}
        meaning = meanings.pop() if len(meanings) == 1 else None
        # Brackets can change what a count means, as in "Larvae (parasitised)".
        return None if meaning and meaning.field in COUNT_FIELDS and bare != heading else meaning

    def _prefixed_meaning(self, heading: str) -> Meaning | None:
        """Understand a form's question under its groups: ``site-block`` or ``tally/larvae``."""
        for mark in re.finditer(r"(?<=\S)[/:](?=\S)" if " " in heading else "[-/:._]", heading):
            rest = heading[mark.end() :]
            if meaning := self._taught.get(heading_key(rest)) or self._plain_meaning(rest):
                if meaning.field in COUNT_FIELDS and (repeat := _REPEAT.match(heading)):
                    meaning = meaning._replace(of=(*meaning.of, ("palm", repeat[1])))
                return meaning._replace(rank=meaning.rank + PREFIXED)
        return None

    def _count_meaning(self, heading: str) -> Meaning | None:
        text, of = self._without_places(unicodedata.normalize("NFKC", heading))
        text, stage = self._without_stage(text)
        found = set(words_in(text))
        sizes = [size for size, names in words.SIZES.items() if found & names]
        known = (
            words.LARVA,
            words.LIVE,
            words.DEAD,
            words.PUPA,
            words.TOTAL,
            words.MEAN,
            words.COUNT_FILLERS,
        )
        if found.difference(*known, *words.SIZES.values()) or (found & words.LIVE and found & words.DEAD):
            return None
        stage = stage or "+".join(sizes)
        is_rate = re.search(r"(?:per|/)[\s_]*(?:frond|pelepah)", text)
        for field, is_meant in (
            ("mean", found & words.MEAN),
            ("notes", found & words.PUPA and found & words.DEAD and not found & words.LARVA - {"count"}),
            ("pupae", found & words.PUPA and not found & words.LARVA - {"count"}),
            ("dead", found & words.DEAD),
            ("", found & words.PUPA),
            ("per_frond", is_rate and not stage and found & (words.LARVA | words.LIVE)),
            ("live", found & words.LIVE),
            ("total", found & {"total", "sum", "all"} and not stage),
            ("larvae", found & words.LARVA or stage or of),
            ("total", found & words.TOTAL),
        ):
            if is_meant:
                return Meaning(field, stage, tuple(of.items())) if field else None
        return None

    def _without_places(self, text: str) -> tuple[str, dict[str, str]]:
        """Take out of a heading the date, block, species, palm, frond and round that it names."""
        of = {}
        if day := date_in(text):
            of["date"], text = day, text.replace(day, " ")
        if block := BLOCK_NAMED.search(text):
            of["block"], text = block[1], text.replace(block[0], " ")
        text = text.casefold()
        if named := self._species_named.search(text) or _OTHER_PESTS.search(text):
            name = " ".join(word for word in words_in(named[0]) if word not in words.LIVE | words.DEAD)
            of["species"] = self._species_in(name) or name.capitalize()
            text = text.replace(name if name in named[0] else named[0], " ")
        elif text.strip().isalpha() and len(text.strip()) == 2 and (initialled := self._species_in(text)):
            of["species"], text = initialled, ""
        for field, pattern in _PLACES.items():
            if place := pattern.search(text):
                of[field], text = place[1], text.replace(place[0], " ")
        if level := _CROWN_LEVEL.search(text):
            of["frond"], text = level[1] or level[2], text.replace(level[0], " ")
        return text, of

    def _without_stage(self, text: str) -> tuple[str, str]:
        for pattern in _STAGES:
            if match := pattern.search(text):
                ends = [end if end.isdigit() else _NUMERALS.index(end) + 1 for end in match.groups() if end]
                return text.replace(match[0], " "), "-".join(f"L{int(end)}" for end in ends)
        is_name = any(species.stage_name(text.strip()) for species in self.species)
        return ("", text.strip()) if is_name and not text.strip().isdigit() else (text, "")

    def _species_in(self, text: str) -> str | None:
        """Return the one known species that a cell names, also by its initials or with a slip of the pen."""
        plain = " ".join(words_in(text[:_MAX_HEADING_LENGTH]))
        keys = {name.replace(" ", ""): species for name, species in self._names.items()}
        if named := {keys[heading_key(name)] for name in self._species_named.findall(plain)}:
            return named.pop() if len(named) == 1 else None
        for species in self.species:
            if plain.replace(" ", "") == "".join(word[0] for word in words_in(species.name)):
                return species.name
        near = difflib.get_close_matches(plain, self._names, 1, cutoff=0.85)
        return self._names[near[0]] if near else None


def words_in(text: str) -> list[str]:
    """Split text into lower-case words and numbers, also inside ``liveLarvae``."""
    return _WORD.findall(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).casefold())


def _number_examined(found: list[str]) -> Meaning | None:
    """Understand ``No. of fronds``, ``Fronds per palm`` and ``Jumlah pokok``, but not ``Count per frond``."""
    subject = set(found[: found.index("per")] if "per" in found else found)
    others = subject - words.QUANTITY - words.EXAMINED - words.NAME_FILLERS
    is_quantity = subject & words.QUANTITY or any(word.endswith("s") for word in others)
    for field, nouns in (("fronds", words.FROND), ("palms", words.PALM)):
        if is_quantity and others and others <= nouns:
            return Meaning(field)
    return None
