"""Turning the files and folders that a user names into shots, each once.

Works on plain strings and one listing per folder, since an archive has hundreds of thousands of files.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from os.path import abspath, isdir, join, split, splitext
from pathlib import Path

import xxhash

from acquisition.formats import FORMATS, SUFFIXES_WITH_SIDECARS, cubert, envi, specim

OUTPUT_MARKERS = frozenset(
    {"workspace.sqlite", "model.json", "metrics.json", "bands.json", "experiment.json"}
)
"""A folder that holds one of these is hsi-lab's own output."""

EXPORT_MARKER = ".made-by-hsi-lab"
"""A folder that holds this is an export of pictures, which are not shots."""

_OUTPUT_FOLDERS = ("pictures", "references", "models")
_PICTURES = (".tif", ".tiff", ".png", ".jpg", ".jpeg")  # the best copy of a picture first
# "white_reference_crop", "DARKREF_7", "a_whiteref" and "white_10ms" are references; "white_tray" is not.
_REFERENCE = re.compile(
    r"(.*[-_ ])?(white|dark|whitedark)[-_ ]?ref(erence)?(?![a-z]).*"
    r"|(white|dark|wr)([-_ 0-9]|ms|panel|tile|board|current|frame|cal(ib(ration)?)?)*"
)
_PREFIXES = "|".join((specim.WHITE_PREFIX, *specim.DARK_PREFIXES)).casefold()
_SUFFIXES = "|".join(suffix[1:] for suffix in (*FORMATS, ".truth", ".json", ".cub", ".xml", ".log"))
_SHARED_NAME = re.compile(
    rf"(?:{_PREFIXES})?(.+?)"
    rf"(?:_pan|{cubert.HIGH_RESOLUTION_ENDING}|[-_](?:rgb|preview|thumb|thumbnail)(?=\.(?:png|jpe?g|tiff?)$))?"
    rf"(?:\.(?:{_SUFFIXES}))*",
    re.DOTALL,
)
_NAMED_BAND_FILE = re.compile(
    r"(.*?)(?:(?:band|channel|ch)[-_]?([0-9]+)|([0-9]+(?:\.[0-9]+)?) ?nm)\.(?:tiff?|png)"
)
_NUMBERED_BAND_FILE = re.compile(r"(.*?)(?:[-_][0-9]{1,3})?[-_]([0-9]{3,4})\.tiff?")
_MIN_BAND_FILES = 16


@dataclass(frozen=True, slots=True)
class ShotFiles:
    """A shot on disk. An ENVI cube goes by its header's path."""

    path: str
    members: tuple[str, ...]
    """The names, in its folder, of all its files: data, header, pan image, preview and references."""
    problem: str = ""
    """Why it cannot be scored, where the names alone show that."""

    @property
    def member_paths(self) -> list[str]:
        folder = split(self.path)[0]
        return [join(folder, name) for name in self.members]

    def signature(self) -> str:
        """Changes when one of its files comes, goes or is written to. Empty if one cannot be examined."""
        try:
            states = [(found.st_size, found.st_mtime_ns) for found in map(os.stat, self.member_paths)]
        except OSError:
            return ""
        return xxhash.xxh3_64_hexdigest(ascii((self.members, states)).encode())


def find_shots(
    paths: Iterable[str | os.PathLike[str]],
    *,
    exclude: Collection[str | os.PathLike[str]] = (),
    references: list[str] | None = None,
) -> list[ShotFiles]:
    """Search folders to any depth, in natural order, leaving out references, pan images and previews.

    A file that is named outright is kept even if it is missing or of no known format, so that opening it
    explains what is wrong; but not if it belongs to another of the shots, as after ``score folder/*``.
    The files that a search took for references by their names are added to `references`.
    """
    given = list(map(abspath, paths))
    families: dict[str, dict[str, list[str]]] = {}
    found: list[ShotFiles] = []
    for path in given:
        if isdir(path):
            found.extend(_walk(path, [] if references is None else references))
            continue
        folder, name = split(path)
        if folder not in families:
            families[folder] = _families(_names_in(folder))
        if len(given) == 1 or not _is_reference(name):
            found.append(_named(folder, name, families[folder].get(shared_name(name), [])))
    shots = {shot.path: shot for shot in found}
    dropped = {_named(*split(abspath(path)), _family_on_disk(abspath(path))).path for path in exclude}
    if families:
        dropped.update(path for shot in shots.values() for path in shot.member_paths if path != shot.path)
    return [shot for path, shot in shots.items() if path not in dropped]


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts tray2 before tray10."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _walk(root: str, references: list[str]) -> Iterator[ShotFiles]:
    unreadable: list[OSError] = []
    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=unreadable.append, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (EXPORT_MARKER in names and folder != root):
            subfolders.clear()
            continue
        seen.add(real)
        skipped: tuple[str, ...] = _OUTPUT_FOLDERS if OUTPUT_MARKERS.intersection(names) else ()
        if specim.CAPTURE_FOLDER in subfolders:
            # Beside a capture are its preview, and the same cube again as reflectance.
            captured = _families(_names_in(join(folder, specim.CAPTURE_FOLDER)))
            names = [
                name for name in names if _suffix(name) not in _PICTURES or shared_name(name) not in captured
            ]
            skipped += specim.derived_folders(_names_in(join(folder, specim.RESULTS_FOLDER)))
        subfolders[:] = sorted(
            (name for name in subfolders if name[0] != "." and name not in skipped), key=natural_order
        )
        band_files, shots = _band_files(folder, names)
        for family in _families(name for name in names if name not in band_files).values():
            found = _shots_of(folder, family)
            shots.extend(found)
            references.extend(
                join(folder, name)
                for name in family[:1]
                if not found and _is_reference(name) and _suffix(name) in FORMATS
            )
        yield from sorted(shots, key=lambda shot: (natural_order(shot.path[len(folder) :]), shot.path))
    for error in unreadable:
        yield ShotFiles(error.filename, (), f"{error.filename} cannot be listed. Check its permissions.")


def _names_in(folder: str) -> list[str]:
    """Nothing where the folder cannot be listed: opening a file in it will say why."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _band_files(folder: str, names: list[str]) -> tuple[set[str], list[ShotFiles]]:
    """Pictures that are one band each of a cube, which would pass for a hundred photos of one tray."""
    named: dict[str, list[str]] = {}
    numbered: dict[str, dict[int, str]] = {}
    for name in (name for name in names if _suffix(name) in _PICTURES):
        if match := _NAMED_BAND_FILE.fullmatch(name.casefold()):
            named.setdefault(match[1].rstrip("0123456789-_"), []).append(name)
        elif match := _NUMBERED_BAND_FILE.fullmatch(name.casefold()):
            numbered.setdefault(match[1], {})[int(match[2])] = name
    series = list(named.values())
    for by_nm in numbered.values():
        # A camera's photos are numbered one by one; wavelengths rise in even steps of more.
        steps_nm = [higher - lower for lower, higher in pairwise(sorted(by_nm))]
        if steps_nm and min(by_nm) >= 350 and 2 <= min(steps_nm) >= max(steps_nm) - 1:
            series.append(list(by_nm.values()))
    shots = []
    for members in (sorted(each) for each in series if len(each) >= _MIN_BAND_FILES):
        path = join(folder, members[0])
        problem = (
            f"{path} is one of {len(members)} files of one band each. Export one multi-band TIFF, or ENVI."
        )
        shots.append(ShotFiles(path, tuple(members), problem))
    return {name for shot in shots for name in shot.members}, shots


def shared_name(name: str) -> str:
    """What the names of one shot's files have in common."""
    match = _SHARED_NAME.fullmatch(name.casefold())
    return match[1] if match else name


def _families(names: Iterable[str]) -> dict[str, list[str]]:
    families: dict[str, list[str]] = {}
    for name in sorted(names):
        if name[0] != ".":
            families.setdefault(shared_name(name), []).append(name)
    return families


def _family_on_disk(path: str) -> list[str]:
    folder, name = split(path)
    return _families(_names_in(folder)).get(shared_name(name), [])


def _is_reference(name: str) -> bool:
    return _REFERENCE.fullmatch(name.casefold().partition(".")[0]) is not None


def _data_files(header: str, family: list[str]) -> list[str]:
    stem = header[: -len(envi.HEADER_SUFFIX)].casefold()
    names = {stem + suffix for suffix in ("", *envi.DATA_SUFFIXES)}
    return [
        name for name in family if name.casefold() in names and _suffix(name) not in SUFFIXES_WITH_SIDECARS
    ]


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].casefold()


def _shots_of(folder: str, family: list[str]) -> list[ShotFiles]:
    """The shots among files that share a name: its cubes if there are any, and else its picture."""
    names = [name for name in family if _suffix(name) in FORMATS and not _is_reference(name)]
    headers = {name: _data_files(name, family) for name in names if _suffix(name) == envi.HEADER_SUFFIX}
    described = {data for files in headers.values() for data in files}
    cubes = [header for header, files in headers.items() if files]
    cubes += [
        name
        for name in names
        if name not in headers and name not in described and _suffix(name) not in _PICTURES
    ]
    if len(cubes) > 1:  # an export at both resolutions is one shot
        cubes = [name for name in cubes if cubert.HIGH_RESOLUTION_ENDING in name.casefold()] or cubes
    pictures = sorted(
        (name for name in names if _suffix(name) in _PICTURES),
        key=lambda name: (len(splitext(name)[0]), _PICTURES.index(_suffix(name))),
    )
    pans = list(filter(_is_pan, pictures))
    tiffs = [name for name in pictures if _suffix(name) in SUFFIXES_WITH_SIDECARS and name not in pans]
    if cubes:
        cubes += [name for name in tiffs if _is_multiband(join(folder, name))]
        companions = [name for name in family if name not in cubes]
        return [ShotFiles(join(folder, name), (name, *companions)) for name in cubes]
    if not names:
        return []
    name = (tiffs or list(headers) or pans or pictures)[0]
    problem = f"{join(folder, name)} is a pan image without its cube. Put the .cue and .hdr files beside it."
    return [
        ShotFiles(
            join(folder, name),
            (name, *(other for other in family if other != name)),
            problem * (name in pans),
        )
    ]


def _is_multiband(path: str) -> bool:
    """Only its content tells a TIFF cube from another cube's preview."""
    from acquisition.formats.tiff import is_picture

    return not is_picture(Path(path))


def _is_pan(name: str) -> bool:
    return splitext(name)[0].casefold().endswith("_pan")


def _named(folder: str, name: str, family: list[str]) -> ShotFiles:
    """The shot that a named file is, or is the data of."""
    if name in family and _suffix(name) not in _PICTURES:
        headers = [other for other in family if _suffix(other) == envi.HEADER_SUFFIX]
        owner = next((header for header in headers if _data_files(header, family) == [name]), name)
        for shot in _shots_of(folder, family):
            if shot.members[0] == owner:
                return shot
        name = owner
    sidecars = [
        other for other in family if _suffix(other) == envi.HEADER_SUFFIX and not _data_files(other, family)
    ]
    return ShotFiles(
        join(folder, name), (name, *(sidecars if _suffix(name) in SUFFIXES_WITH_SIDECARS else ()))
    )
