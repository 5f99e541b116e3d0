"""Turning the files and folders that a user names into shots, each once.

Works on plain strings and one listing per folder, since an archive has hundreds of thousands of files.
"""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from os.path import abspath, basename, dirname, isdir, join, split, splitext
from pathlib import Path
from typing import TypeAlias

import xxhash

from acquisition import families
from acquisition.captures import Kind, PossibleShot, one_per_capture
from acquisition.families import Members
from acquisition.formats import FORMATS, SESSION_SUFFIX, specim, split_measurement
from acquisition.formats.band_file_names import BandSeries, find_series
from acquisition.formats.band_files import is_one_cube, series_of

OUTPUT_MARKERS = frozenset(
    {"workspace.sqlite", "model.json", "metrics.json", "bands.json", "experiment.json"}
)
"""A folder that holds one of these is hsi-lab's own output."""

EXPORT_MARKER = ".made-by-hsi-lab"
"""A folder that holds this is an export of pictures, which are not shots."""

shared_name = families.shared_name

_OUTPUT_FOLDERS = ("pictures", "references", "models")
# Thumbnails and deleted files, as network drives, Windows and macOS keep them.
_SYSTEM_FOLDERS = frozenset({"@eaDir", "#recycle", "@Recycle", "$RECYCLE.BIN", "__MACOSX"})
_REFERENCES = "references, by their names"
_OTHER_FORMS = "previews or copies of a shot that is scored"
_OWN_OUTPUT = "folders of hsi-lab's own output"
_MOST_NAMES_IN_A_NOTE = 200


@dataclass(frozen=True, slots=True)
class ShotFiles:
    """A shot on disk.

    Attributes
    ----------
    path
        An ENVI cube goes by its header, a cube of band files by the first of them, and one measurement of
        a cuvis session by `name.cu3s#3`.
    members
        The names, in its folder, of all its files: data, header, pan image, preview and references.
    problem
        Why it cannot be scored, where the names alone show that.
    """

    path: str
    members: tuple[str, ...]
    problem: str = ""

    @property
    def member_paths(self) -> list[str]:
        """The full paths of its files."""
        folder = split(self.path)[0]
        return [join(folder, name) for name in self.members]

    def signature(self) -> str:
        """Digest the names, sizes and times of its files. It is empty if one cannot be examined."""
        try:
            states = [(found.st_size, found.st_mtime_ns) for found in map(os.stat, self.member_paths)]
        except OSError:
            return ""
        return xxhash.xxh3_64_hexdigest(ascii((self.members, states)).encode())


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A picture, a cube or a folder that is not a shot, and what it was taken for."""

    path: str
    reason: str


@dataclass
class Scan:
    """What was found under the paths that a user named.

    Attributes
    ----------
    shots
        In natural order. A picture or cube of a format that is not read is here too, with a `problem`.
    left_out
        Every other picture and cube.
    empty_folders
        The named folders that gave no shot.
    """

    shots: list[ShotFiles] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        """Name what was left out, in one sentence for each reason."""
        by_reason: dict[str, list[str]] = {}
        for each in self.left_out:
            by_reason.setdefault(each.reason, []).append(basename(each.path))
        notes = []
        for reason, names in by_reason.items():
            listed = ", ".join(names[:_MOST_NAMES_IN_A_NOTE])
            if len(names) > _MOST_NAMES_IN_A_NOTE:
                listed += ", …"
            notes.append(f"Left out as {reason} ({len(names)}): {listed}. Name one alone to score it.")
        return notes


_PossibleShot: TypeAlias = PossibleShot[ShotFiles]


def scan_paths(
    paths: Iterable[str | os.PathLike[str]], *, exclude: Collection[str | os.PathLike[str]] = ()
) -> Scan:
    """Search folders to any depth, and give each capture as one shot.

    Parameters
    ----------
    paths
        Files and folders. A file that is named outright is kept even if it is missing or of no known format,
        so that opening it explains what is wrong; but not if it belongs to another of the shots, as after
        ``score folder/*``.
    exclude
        Files that are not shots, such as references given by an option.
    """
    given = list(map(abspath, paths))
    search = _Search()
    scan = Scan(left_out=search.left_out)
    candidates: dict[str, _PossibleShot] = {}
    for path in given:
        if isdir(path):
            found = search.walk(path)
            if not found:
                scan.empty_folders.append(path)
        elif len(given) > 1 and families.is_reference(basename(path)):
            search.leave_out(path, _REFERENCES)
            continue
        else:
            found = [search.named(path, alone=len(given) == 1)]
        candidates.update((candidate.files.path, candidate) for candidate in found)
    for path in map(abspath, exclude):
        candidates.pop(search.named(path, alone=True).files.path, None)
    if len(given) > 1:
        for shot in [candidate.files for candidate in candidates.values()]:
            for path in shot.member_paths[1:]:
                candidates.pop(path, None)
    kept, spare = one_per_capture(list(candidates.values()))
    for candidate in spare:
        search.leave_out(candidate.files.path, _OTHER_FORMS)
    scan.shots = [shot for candidate in kept for shot in _measurements(candidate.files)]
    not_left_out = {shot.path for shot in scan.shots} | set(map(abspath, exclude))
    scan.left_out = [each for each in dict.fromkeys(search.left_out) if each.path not in not_left_out]
    return scan


def find_shots(
    paths: Iterable[str | os.PathLike[str]], *, exclude: Collection[str | os.PathLike[str]] = ()
) -> list[ShotFiles]:
    """Find the shots as `scan_paths` does, without saying what was left out."""
    return scan_paths(paths, exclude=exclude).shots


def natural_order(name: str) -> list[str | int]:
    """Make a sort key that puts tray2 before tray10."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


class _Search:
    """Finds the candidates for shots, and notes what it passes over."""

    def __init__(self) -> None:
        self.left_out: list[LeftOut] = []
        self._families: dict[str, dict[str, list[str]]] = {}

    def leave_out(self, path: str, reason: str) -> None:
        """Note that a file or a folder is not a shot, and why."""
        self.left_out.append(LeftOut(path, reason))

    def walk(self, root: str) -> list[_PossibleShot]:
        """Find the candidates in a folder and all below it."""
        found: list[_PossibleShot] = []
        unreadable: list[OSError] = []
        seen = set()
        for folder, subfolders, names in os.walk(root, onerror=unreadable.append, followlinks=True):
            real = os.path.realpath(folder)
            is_export = EXPORT_MARKER in names and folder != root
            if real in seen or is_export:
                subfolders.clear()
                if is_export:
                    self.leave_out(folder, _OWN_OUTPUT)
                continue
            seen.add(real)
            subfolders[:] = sorted(self._to_enter(folder, subfolders, names), key=natural_order)
            in_folder = self._in_folder(folder, names)
            if captured := self._captured_beside(folder, names):
                for candidate in in_folder:
                    self.leave_out(candidate.files.path, _OTHER_FORMS)
                in_folder = captured if folder == root else []
            found.extend(in_folder)
        for error in unreadable:
            shot = ShotFiles(error.filename, (), f"{error.filename} cannot be listed. Check its permissions.")
            found.append(PossibleShot(shot, error.filename, "", lambda: Kind.UNREADABLE))
        return found

    def named(self, path: str, *, alone: bool) -> _PossibleShot:
        """Find the shot that a named file is, or is the data or a band of."""
        folder, name = split(path)
        session, number = split_measurement(name)
        if number is not None:
            return PossibleShot(ShotFiles(path, (session,)), folder, name, lambda: Kind.CUBE)
        if os.path.isfile(path) and (series := series_of(Path(path))):
            return _of_band_files(folder, series)
        if folder not in self._families:
            self._families[folder] = families.group(_names_in(folder))
        members = families.named_in(folder, name, self._families[folder], alone=alone)
        for copy in members.copies if not alone else ():
            self.leave_out(join(folder, copy), _OTHER_FORMS)
        return _candidate(folder, members)

    def _to_enter(self, folder: str, subfolders: list[str], names: list[str]) -> list[str]:
        visible = [name for name in subfolders if name[0] != "." and name not in _SYSTEM_FOLDERS]
        if not OUTPUT_MARKERS.intersection(names):
            return visible
        if "workspace.sqlite" not in names:  # the other markers have names that anyone may use
            for name in set(visible).intersection(_OUTPUT_FOLDERS):
                self.leave_out(join(folder, name), _OWN_OUTPUT)
        return [name for name in visible if name not in _OUTPUT_FOLDERS]

    def _in_folder(self, folder: str, names: list[str]) -> list[_PossibleShot]:
        stacked = [series for series in find_series(names) if is_one_cube(folder, series)]
        found = []
        for series in stacked:
            if families.is_reference(series.capture):
                self.leave_out(join(folder, series.names[0]), _REFERENCES)
            else:
                found.append(_of_band_files(folder, series))
        band_files = {name for series in stacked for name in series.names}
        for family in families.group([name for name in names if name not in band_files]).values():
            shots = families.shots_in(folder, family)
            found.extend(_candidate(folder, members) for members in shots)
            for copy in shots[0].copies if shots else ():
                self.leave_out(join(folder, copy), _OTHER_FORMS)
            if not shots:
                for name in [name for name in family if families.suffix(name) in FORMATS][:1]:
                    self.leave_out(join(folder, name), _REFERENCES)
        return sorted(found, key=lambda each: (natural_order(basename(each.files.path)), each.files.path))

    def _captured_beside(self, folder: str, names: list[str]) -> list[_PossibleShot]:
        """Find the Specim capture whose reflectance and previews a folder holds, if it holds such."""
        if not specim.holds_results(basename(folder), names):
            return []
        capture = join(dirname(folder), specim.CAPTURE_FOLDER)
        found = _Search()._in_folder(capture, _names_in(capture))
        return [each for each in found if each.kind() is not Kind.INCOMPLETE]


def _candidate(folder: str, members: Members) -> _PossibleShot:
    name = members.names[0]
    path = join(folder, name)
    problem = f"{path} {members.problem}" if members.problem else ""
    kind = partial(families.kind_of, folder, members)
    return PossibleShot(ShotFiles(path, members.names, problem), folder, families.bare_name(name), kind)


def _of_band_files(folder: str, series: BandSeries) -> _PossibleShot:
    shot = ShotFiles(join(folder, series.names[0]), series.names)
    name = series.capture or splitext(series.names[0])[0]
    return PossibleShot(shot, folder, name.casefold(), lambda: Kind.CUBE)


def _names_in(folder: str) -> list[str]:
    """List a folder. It gives nothing if that fails, since opening a file in it will say why."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _measurements(shot: ShotFiles) -> list[ShotFiles]:
    """Give each measurement of a cuvis session as a shot, and any other shot as it is."""
    if families.suffix(shot.path) != SESSION_SUFFIX:
        return [shot]
    count = _count_measurements(shot.path, shot.signature())
    if count == 1:
        return [shot]
    return [ShotFiles(f"{shot.path}#{number}", shot.members) for number in range(count)]


@lru_cache(maxsize=2**16)
def _count_measurements(path: str, _signature: str) -> int:
    from acquisition.formats.cuvis_files import count_measurements

    return count_measurements(Path(path))
