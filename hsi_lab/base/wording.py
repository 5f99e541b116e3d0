"""Counts and lists in words, for the terminal and the station. It is quick to import."""

from collections.abc import Iterable, Sequence


def counted(count: int, singular: str, plural: str = "") -> str:
    """Write a count with its noun, whose plural ends in "s" unless one is given.

    >>> counted(1, "shot"), counted(1200, "larva", "larvae")
    ('1 shot', '1,200 larvae')
    """
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {plural or singular + 's'}"


def stages_listed(counts: Iterable[tuple[str, int]]) -> str:
    """List the count of each stage that has larvae, sorted by the stage's name.

    >>> stages_listed([("S3", 1), ("S4", 0), ("", 2)])
    '2 unstaged, 1 S3'
    """
    return ", ".join(f"{count} {stage or 'unstaged'}" for stage, count in sorted(counts) if count)


def bands_listed(wavelengths_nm: Sequence[float]) -> str:
    """List one or more wavelengths as in a sentence.

    >>> bands_listed([506, 538, 710.5])
    '506, 538 and 710.5 nm'
    """
    *others, last = (f"{band_nm:g}" for band_nm in wavelengths_nm)
    return f"{', '.join(others)} and {last} nm" if others else f"{last} nm"
