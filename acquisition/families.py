"""Sorting files that share a name, such as a header, its data and its preview, into shots."""

# ruff: noqa: PTH118, PTH122 (pathlib is five times slower in a scan of an archive)

import re
from dataclasses import dataclass, replace
from os.path import join, splitext
from pathlib import Path

from acquisition.captures import Kind
from acquisition.formats import FORMATS, PHOTO_SUFFIXES, cubert, envi, specim
from acquisition.formats.copies import is_copy
from acquisition.formats.decoding import RAW_SUFFIXES
from acquisition.formats.envi import HEADER_SUFFIX, SUFFIXES_WITH_SIDECARS

_PICTURES = (".tif", ".tiff", *PHOTO_SUFFIXES)  # the best copy of a picture first
_UNREAD = {
    *(".gif", ".jxl", ".psd", ".exr", ".tga", ".pcx", ".pef", ".srw", ".mpo", ".dcm"),
    *(".cub", ".fits", ".vrt", ".cube", ".hsd", ".czi", ".nd2", ".lif"),
}
"""Pictures and cubes that hsi-lab cannot open, and must not pass over in silence."""

# "white_reference_crop", "DARKREF_7", "a_whiteref" and "white_10ms" are references; "white_tray" is not.
_REFERENCE = re.compile(
    r"(.*[-_ ])?(white|dark|whitedark)[-_ ]?ref(erence)?(?![a-z]).*"
    r"|(white|dark|wr)([-_ 0-9]|ms|panel|tile|board|current|frame|cal(ib(ration)?)?)*"
)
_REFERENCE_PREFIXES = (specim.WHITE_PREFIX, *specim.DARK_PREFIXES)
_SUFFIXES = "|".join(suffix[1:] for suffix in (*FORMATS, ".truth", ".json", ".cub", ".xml", ".log"))
_SHARED_NAME = re.compile(
    rf"(?:{'|'.join(_REFERENCE_PREFIXES).casefold()})?(.+?)"
    rf"(?:_pan|{cubert.HIGH_RESOLUTION_ENDING}|[-_](?:rgb|preview|thumb|thumbnail)(?=\.(?:png|jpe?g|tiff?)$))?"
    rf"(?:\.(?:{_SUFFIXES}))*",
    re.DOTALL,
)
_BARE_NAME = re.compile(rf"(.+?)(?:{cubert.HIGH_RESOLUTION_ENDING})?(?:\.(?:{_SUFFIXES}))*", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Members:
    """The files of one shot.

    Attributes
    ----------
    names
        The one that the shot goes by, then the rest.
    copies
        The family's pictures and cubes that no shot of it reads.
    problem
        What is wrong with the first file, as the rest of a sentence.
    """

    names: tuple[str, ...]
    copies: tuple[str, ...] = ()
    problem: str = ""


def shared_name(name: str) -> str:
    """Return what the names of one shot's files have in common. Workspaces store it."""
    match = _SHARED_NAME.fullmatch(name.casefold())
    return match[1] if match else name


def bare_name(name: str) -> str:
    """Return a name in lower case, without its suffixes."""
    name = name.casefold()
    match = _BARE_NAME.fullmatch(splitext(name)[0] if suffix(name) in _UNREAD else name)
    return match[1] if match else name


def suffix(name: str) -> str:
    """Return a name's last suffix, in lower case."""
    return name[name.rfind(".") :].casefold()


def is_reference(name: str) -> bool:
    """Tell whether a name is that of a white or a dark reference."""
    return _REFERENCE.fullmatch(name.casefold().partition(".")[0]) is not None


def group(names: list[str]) -> dict[str, list[str]]:
    """Group a folder's visible files by their shared name."""
    families: dict[str, list[str]] = {}
    for name in sorted(names):
        if name[0] != ".":
            families.setdefault(shared_name(name), []).append(name)
    # A data file may have any suffix, so only a header that has no other can claim it.
    for key, family in list(families.items()):
        stem, ending = splitext(key)
        if ending and envi.could_be_data(ending) and not _headers(family):
            owners = families.get(stem, [])
            if any(not _usual_data_files(header, owners) for header in _headers(owners)):
                owners.extend(families.pop(key))
    return families


def shots_in(folder: str, family: list[str]) -> list[Members]:
    """Find the shots among files that share a name: its cubes if there are any, and else its photos."""
    names = [name for name in family if suffix(name) in FORMATS and not is_reference(name)]
    if len(family) == 1 and names:
        return [_lone_pan(names[0], family) if _is_pan(names[0]) else Members((names[0],))]
    headers = {name: _data_files(name, family) for name in _headers(names)}
    described = {data for files in headers.values() for data in files}
    cubes = [header for header, files in headers.items() if files]
    cubes += [name for name in names if name not in {*headers, *described} and suffix(name) not in _PICTURES]
    pictures = sorted(
        (name for name in names if suffix(name) in _PICTURES),
        key=lambda name: (len(splitext(name)[0]), _PICTURES.index(suffix(name))),
    )
    pans = list(filter(_is_pan, pictures))
    tiffs = [name for name in pictures if suffix(name) in SUFFIXES_WITH_SIDECARS and name not in pans]
    candidates = [*cubes, *(name for name in pictures if name not in pans)]
    if cubes:
        # An export at both resolutions is one shot.
        shots = [name for name in cubes if cubert.HIGH_RESOLUTION_ENDING in name.casefold()] or cubes
        shots = [name for name in shots if FORMATS[suffix(name)] != "gdal_rasters"] or shots
        shots = [*shots, *(name for name in tiffs if _is_multiband(join(folder, name)))]
        if any(suffix(name) == ".cue" for name in family):  # its JPEG is its pan image again
            candidates = [name for name in candidates if suffix(name) not in (".jpg", ".jpeg")]
    elif tiffs and (headers or (len(pictures) > 1 and _is_multiband(join(folder, tiffs[0])))):
        shots = tiffs[:1]
    elif headers:
        shots = list(headers)[:1]
    elif pans and not tiffs:
        return [_lone_pan(pans[0], family)]
    elif pictures:
        shots = _distinct_photos(folder, pictures)
    else:
        problem = "is in a format that hsi-lab does not read. Save it as TIFF, PNG, JPEG or ENVI."
        return [Members((name,), problem=problem) for name in family if suffix(name) in _UNREAD]
    companions = [name for name in family if name not in shots]
    copies = tuple(name for name in candidates if name not in shots)
    return [Members((name, *companions), copies) for name in shots]


def named_in(folder: str, name: str, families: dict[str, list[str]], *, alone: bool) -> Members:
    """Find the shot that a named file is, or is the data of. A picture named `alone` is always a shot."""
    family = families.get(shared_name(name)) or families.get(shared_name(splitext(name)[0]), [])
    headers = _headers(family)
    if name in family and not (alone and suffix(name) in _PICTURES):
        name = next((header for header in headers if _data_files(header, family) == [name]), name)
        for members in shots_in(folder, family):
            if members.names[0] == name and not members.problem:
                return members
    named = Members((name,))
    if suffix(name) not in SUFFIXES_WITH_SIDECARS:
        return named
    return replace(named, names=(name, *(header for header in headers if not _data_files(header, family))))


def kind_of(folder: str, members: Members) -> Kind:
    """Say what a shot's files are. It may read a TIFF's header."""
    name, *others = members.names
    if members.problem or suffix(name) in _UNREAD:
        return Kind.UNREADABLE
    if suffix(name) in RAW_SUFFIXES:
        return Kind.RAW_PHOTO
    if suffix(name) in _PICTURES:
        is_cube = suffix(name) in SUFFIXES_WITH_SIDECARS and _is_multiband(join(folder, name))
        return Kind.CUBE if is_cube else Kind.PICTURE
    if FORMATS.get(suffix(name)) == "cuvis_files":
        return Kind.CUBE_FOR_AN_SDK
    if FORMATS.get(suffix(name)) == "envi" and not (_headers([name]) and _data_files(name, others)):
        return Kind.INCOMPLETE
    has_white = any(other.upper().startswith(specim.WHITE_PREFIX) for other in others)
    return Kind.CUBE_WITH_REFERENCES if has_white else Kind.CUBE


def _headers(names: list[str]) -> list[str]:
    return [name for name in names if suffix(name) == HEADER_SUFFIX]


def _usual_data_files(header: str, family: list[str]) -> list[str]:
    stem = header[: -len(HEADER_SUFFIX)].casefold()
    names = {stem + ending for ending in ("", *envi.DATA_SUFFIXES)}
    return [name for name in family if name.casefold() in names]


def _data_files(header: str, family: list[str]) -> list[str]:
    stem = header[: -len(HEADER_SUFFIX)].casefold()
    files = _usual_data_files(header, family) or [
        name for name in family if splitext(name)[0].casefold() == stem and envi.could_be_data(suffix(name))
    ]
    return [name for name in files if suffix(name) not in SUFFIXES_WITH_SIDECARS]


def _distinct_photos(folder: str, pictures: list[str]) -> list[str]:
    """Keep the best copy of each photo. Those with longer names, such as `1_preview.jpg`, are previews."""
    photos: list[str] = []
    for name in pictures:
        is_preview = len(splitext(name)[0]) > len(splitext(pictures[0])[0])
        if not is_preview and not any(is_copy(join(folder, kept), join(folder, name)) for kept in photos):
            photos.append(name)
    return photos


def _lone_pan(name: str, family: list[str]) -> Members:
    problem = "is a pan image without its cube. Put the .cue and .hdr files beside it."
    return Members((name, *(other for other in family if other != name)), problem=problem)


def _is_multiband(path: str) -> bool:
    """Tell a TIFF cube from another cube's preview, which only its content can."""
    from acquisition.formats.tiff import is_picture

    return not is_picture(Path(path))


def _is_pan(name: str) -> bool:
    return suffix(name) in _PICTURES and splitext(name)[0].casefold().endswith("_pan")
