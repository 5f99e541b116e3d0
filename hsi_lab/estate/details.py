"""Work out a shot's sample details from its QR code, its folders, and its camera's date and position."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from acquisition.cube import Capture
from acquisition.errors import UsageError
from hsi_lab.base.paths import as_unicode
from hsi_lab.pipeline.codes import details_in
from hsi_lab.pipeline.results import DETAILS_CONFLICT, Sample, ScoredShot
from hsi_lab.workspace.names import name_key, same_estate

if TYPE_CHECKING:  # a run without a list of blocks starts sooner without Shapely
    from hsi_lab.estate.blocks import EstateMap

DETAILS_DIFFER = "details_differ"
"""The flag of a shot that has details, although something about them needs a look."""

_FOLDER_FIELDS = ("estate", "block", "row", "palm", "frond", "date")
_FIELD_WORD = re.compile(
    r"^(?:block|blok|row|baris|palm|pokok|pohon|frond|pelepah)(?:[ _-]+|(?=\d))", re.IGNORECASE
)
_YEAR_FIRST = re.compile(r"(?<!\d)(20\d\d)[-_. ]?(\d\d)[-_. ]?(\d\d)(?!\d)")
_FIRST_PLAUSIBLE_DAY = date(2005, 1, 1)  # a camera whose clock was never set says 1970, 1980 or 2000


@dataclass(frozen=True)
class DetailSources:
    """What is known, besides a shot itself, of where it was taken.

    Attributes
    ----------
    blocks
        The workspace's, if it has any.
    estate
        The one estate that the shots should be of. By default, any in `blocks`.
    folder_patterns
        For the shots under a folder, what the folders that hold them are named after.
    """

    blocks: "EstateMap | None" = None
    estate: str = ""
    folder_patterns: Mapping[Path, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        """Changes whenever a shot could get other details."""
        blocks = [
            (each.estate, each.name, each.outline and each.outline.normalize().wkb)
            for each in self.blocks or ()
        ]
        return xxhash.xxh3_64_hexdigest(
            ascii((sorted(map(ascii, blocks)), self.estate, self.folder_patterns)).encode()
        )

    def describe(self, shot: ScoredShot, codes: Sequence[str], capture: Capture) -> ScoredShot:
        """Return a result with the details that it carries. Its message names whatever disagrees.

        A code wins over the folders, and they over the camera. A file's own time is never used.
        """
        coded = {text: details for text in codes if (details := details_in(text))}
        from_code = next(iter(coded.values()), {})
        notes: list[str] = []
        from_camera = _camera_details(capture, notes) if shot.is_photo or coded else {}
        from_folders = self._folder_details(shot.path, notes)
        if refusal := self._refusal(list(coded), from_code.get("estate") or from_folders.get("estate", "")):
            return _noted(shot, from_camera, capture, [refusal], DETAILS_CONFLICT)
        details = from_camera | from_folders | from_code
        for source, given in (("its folder", from_folders), ("its camera", from_camera)):
            notes += [
                f"The {name} is taken as {details[name]}, although {source} gives {value}."
                for name, value in given.items()
                if name_key(value) != name_key(details[name])
            ]
        if self.estate and details.get("block"):
            details.setdefault("estate", self.estate)
        if self.blocks:
            named, remark = self.blocks.settle(
                details.get("estate", self.estate), details.get("block", ""), capture.position
            )
            details = details | named
            notes += filter(None, [remark])
        return _noted(shot, details, capture, notes, DETAILS_DIFFER)

    def _refusal(self, codes: Sequence[str], estate: str) -> str:
        if len(codes) > 1:
            shown = ", ".join(sorted(codes)[:3])
            return f"It shows {len(codes)} codes ({shown}), so it has no block. Take it again with one."
        own = self.blocks.estates if self.blocks else []
        own = [self.estate] if self.estate else own
        if own and not any(same_estate(estate, each) for each in own):
            return (
                f"It is of another estate, {estate}, so it has no block. "
                "Score it into that estate's workspace, or give --estate."
            )
        return ""

    def _folder_details(self, path: Path, notes: list[str]) -> dict[str, str]:
        root = next((folder for folder in path.parents if folder in self.folder_patterns), None)
        if root is None:
            return {}
        pattern = self.folder_patterns[root]
        names = (root.name, *path.parent.relative_to(root).parts)[-len(pattern) :]
        if len(names) < len(pattern):
            notes.append(f"It does not lie in folders of {'/'.join(pattern)}.")
            return {}
        details = {
            name: _FIELD_WORD.sub("", as_unicode(folder)).strip()
            for name, folder in zip(pattern, names, strict=True)
            if name != "*"
        }
        if "date" in details and not (day := _day_in(details["date"])):
            notes.append(
                f"Its folder '{details.pop('date')}' is no date. Name it year first, as in 2027-01-31."
            )
        elif "date" in details:
            details["date"] = day
        return details


def folder_pattern(text: str) -> list[str]:
    """Check a pattern such as ``date/block``, in which ``*`` stands for a folder that says nothing."""
    names = [name.strip() for name in re.split(r"[/\\,]", text.casefold().strip("/"))]
    if not set(names) <= {*_FOLDER_FIELDS, "*"} or any(names.count(name) > 1 for name in _FOLDER_FIELDS):
        raise UsageError(
            f"--folders is {text}. Give some of {', '.join(_FOLDER_FIELDS)} and *, as in date/block."
        )
    return names


def _camera_details(capture: Capture, notes: list[str]) -> dict[str, str]:
    day = capture.stated_day
    if day is None:
        return {}
    if day < _FIRST_PLAUSIBLE_DAY:
        notes.append(f"Its camera's clock says {day}, so that date is not used.")
        return {}
    return {"date": day.isoformat()}


def _day_in(name: str) -> str:
    with suppress(ValueError):
        if match := _YEAR_FIRST.search(name):
            return date(*map(int, match.groups())).isoformat()
    return ""


def _noted(
    shot: ScoredShot, details: Mapping[str, str], capture: Capture, notes: Sequence[str], flag: str
) -> ScoredShot:
    return replace(
        shot,
        read_sample=Sample(**details),
        position=capture.position,
        flags=(*shot.flags, flag) if notes else shot.flags,
        message=" ".join([shot.message, *notes]).strip(),
    )
