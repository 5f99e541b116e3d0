"""Counts in words, for the terminal and the station. It imports nothing, so commands start quickly."""

from collections.abc import Iterable, Sequence


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def stages_listed(counts: Iterable[tuple[str, int]]) -> str:
    """The stages that have larvae, in order.

    >>> stages_listed([("S3", 1), ("S4", 0), ("", 2)])
    '2 unstaged, 1 S3'
    """
    return ", ".join(f"{count} {stage or 'unstaged'}" for stage, count in sorted(counts) if count)


def bands_listed(wavelengths_nm: Sequence[float]) -> str:
    *others, last = (f"{band_nm:g}" for band_nm in wavelengths_nm)
    return f"{', '.join(others)} and {last} nm" if others else f"{last} nm"
