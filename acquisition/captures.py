"""Choosing one shot for each capture, whose raw cube, reflectance and previews may lie side by side."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from os.path import split
from typing import Generic, TypeVar

Files = TypeVar("Files")

# Words that say which form of a capture a file or a folder holds. Headwall's are rd, rf and or.
_REFLECTANCE = r"reflectance|refl?|rfl|rf|calibrated|corrected|normali[sz]ed|correctfrom[a-z]*"
_RADIANCE = r"radiance(?:conversion)?|rad|rdn|rd"
_OTHER_FORM = r"raw|or|float32|bsq|bil|bip|processed|capture|results|exports?"
_PREVIEW = (
    r"rgb(?:scene|background|viewfinder)?|previews?|thumb(?:nail)?s?|quick[-_ ]?looks?|ql|overview|browse"
    r"|(?:false|true|pseudo)[-_ ]?(?:colou?r|rgb)|composite|cir|ndvi|mask|pan"
)
_FORM = rf"{_REFLECTANCE}|{_RADIANCE}|{_OTHER_FORM}|{_PREVIEW}"
_FORM_FOLDER = re.compile(_FORM)
_NAME = re.compile(
    rf"(?:(?:reflectance|radiance|raw|{_PREVIEW})[-_ ])*(?P<capture>.+?)"
    rf"(?:[-_ .](?:{_FORM}|(?:reflectance|radiance) from [a-z ]*))*",
    re.DOTALL,
)
# DJI's colour photo beside its bands, and a Pixel phone's pair of JPEG and DNG.
_CAMERA_NAME = re.compile(r"(?P<capture>dji_[0-9_]+(?=_d$)|.+(?=\.raw-0\d\.)).*")
# Where each capture has a folder, its files may be named by their form alone.
_FORM_ALONE = re.compile(rf"reflectance|radiance|raw|data|image|{_PREVIEW}")
_HEADWALL_REFLECTANCE = "data"


class Kind(Enum):
    """What a candidate's files are, from the best to score to the worst."""

    CUBE_WITH_REFERENCES = 0
    CUBE = 1
    CUBE_FOR_AN_SDK = 2
    INCOMPLETE = 3
    PICTURE = 4
    RAW_PHOTO = 5
    UNREADABLE = 6


@dataclass(frozen=True, slots=True)
class PossibleShot(Generic[Files]):
    """Files that would be a shot if they lay alone.

    Attributes
    ----------
    name
        Their name in lower case, without its suffixes.
    kind
        Says what they are. It is called only if another candidate shares the capture, since it may read.
    """

    files: Files
    folder: str
    name: str
    kind: Callable[[], Kind]


def one_per_capture(
    candidates: Sequence[PossibleShot[Files]],
) -> tuple[list[PossibleShot[Files]], list[PossibleShot[Files]]]:
    """Split candidates into those to score, and those that are another form of one of them."""
    captures: dict[tuple[str, str], list[PossibleShot[Files]]] = {}
    homes = {folder: _home(folder) for folder in {candidate.folder for candidate in candidates}}
    for candidate in candidates:
        captures.setdefault((homes[candidate.folder], _capture_name(candidate.name)), []).append(candidate)
    _attach_unnamed_previews(captures)
    spare = [each for forms in captures.values() if len(forms) > 1 for each in _spare(forms)]
    spare_ids = set(map(id, spare))
    return [each for each in candidates if id(each) not in spare_ids], spare


def _attach_unnamed_previews(captures: dict[tuple[str, str], list[PossibleShot[Files]]]) -> None:
    """Take a picture such as `preview.png` for that of a cube, where its folder has only that one cube."""
    counts = Counter(home for home, _ in captures)
    for (home, name), forms in list(captures.items()):
        unnamed = captures.get((home, ""), [])
        if not (name and unnamed and counts[home] == 2):
            continue
        are_previews = all(_is_marked(each, _PREVIEW) and each.kind() is Kind.PICTURE for each in unnamed)
        if are_previews and any(form.kind().value < Kind.INCOMPLETE.value for form in forms):
            forms.extend(captures.pop((home, "")))


def _home(folder: str) -> str:
    """Find a capture's own folder: `run7/capture` and `run7/results` both belong to `run7`."""
    parent, name = split(folder)
    return parent if _FORM_FOLDER.fullmatch(name.casefold()) else folder


def _capture_name(name: str) -> str:
    if _FORM_ALONE.fullmatch(name):
        return ""
    match = _CAMERA_NAME.fullmatch(name) or _NAME.fullmatch(name)
    return match["capture"] if match else name


def _spare(forms: list[PossibleShot[Files]]) -> list[PossibleShot[Files]]:
    kinds = [form.kind() for form in forms]
    best_kind = min(kinds, key=lambda kind: kind.value)
    rivals = [form for form, kind in zip(forms, kinds, strict=True) if kind is best_kind]
    if best_kind.value >= Kind.PICTURE.value:
        # Among photos, a word such as "raw" or "ref" may well name another tray.
        kept = [form for form in rivals if not _is_marked(form, _PREVIEW)] or rivals
    else:
        best = min(rivals, key=_preference)
        kept = [form for form in rivals if (form.folder, form.name) == (best.folder, best.name)]
    return [form for form in forms if not any(form is each for each in kept)]


def _preference(form: PossibleShot[Files]) -> tuple[bool, bool, bool, int, str]:
    return (
        _is_marked(form, _PREVIEW),
        not (_is_marked(form, _REFLECTANCE) or form.name == _HEADWALL_REFLECTANCE),
        not _is_marked(form, _RADIANCE),
        len(form.folder) + len(form.name),
        form.folder + form.name,
    )


def _is_marked(form: PossibleShot[Files], words: str) -> bool:
    """Tell whether its folder, or what its name adds to the capture's, has one of these words."""
    added = form.name.replace(_capture_name(form.name), " ", 1)
    in_name = re.search(rf"(?<![a-z])(?:{words})(?![a-z])", added)
    return bool(in_name or re.fullmatch(words, split(form.folder)[1].casefold()))
