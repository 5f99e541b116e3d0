"""What a user can say about a file that the file itself leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from acquisition.cube import MAX_BANDS
from acquisition.errors import UsageError

S185_FIRST_NM = 450
S185_STEP_NM = 4
_S185_BAND_COUNTS = (125, 126, 138, 139)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Answers to a file's ambiguities.

    Attributes
    ----------
    wavelengths
        For files that give none: ``"s185"``, ``"FIRST:LAST"`` (evenly spaced), or a list, in nm.
        For a mosaic sensor's raw frame: the list for its pattern, row by row, or its calibration XML.
    dataset
        Which array is the cube, in a file that holds several.
    band_axis
        Which of the array's three axes runs over the bands, from 0.
    """

    wavelengths: str | Sequence[float] | None = None
    dataset: str | None = None
    band_axis: int | None = None

    def __post_init__(self) -> None:
        if self.band_axis not in (None, 0, 1, 2):
            raise UsageError(f"--band-axis is {self.band_axis}. Give 0, 1 or 2.")
        self.wavelengths_for(_S185_BAND_COUNTS[0])

    @property
    def mosaic_calibration(self) -> Path | None:
        """The sensor's calibration file, if `wavelengths` names one."""
        names_file = isinstance(self.wavelengths, str) and self.wavelengths.casefold().endswith(".xml")
        return Path(str(self.wavelengths)) if names_file else None

    def listed_wavelengths(self, count: int) -> list[float] | None:
        """Return the wavelengths in nm, if exactly so many were listed one by one."""
        is_range = isinstance(self.wavelengths, str) and ":" in self.wavelengths
        return None if is_range else self.wavelengths_for(count)

    def fits(self, band_count: int) -> bool:
        """Tell whether `wavelengths` could describe an axis of this length."""
        return band_count <= MAX_BANDS and self.wavelengths_for(band_count) is not None

    def wavelengths_for(self, band_count: int) -> list[float] | None:
        """Return the wavelengths in nm for so many bands; None if they were not given or do not fit."""
        given = self.wavelengths
        if given is None or self.mosaic_calibration:
            return None
        if isinstance(given, str) and given.strip().casefold() == "s185":
            if band_count not in _S185_BAND_COUNTS:
                return None
            pan = [0.0] if band_count == 139 else []
            return pan + [S185_FIRST_NM + S185_STEP_NM * index for index in range(band_count - len(pan))]
        try:
            if isinstance(given, str) and ":" in given:
                first_nm, last_nm = map(float, given.split(":"))
                step_nm = (last_nm - first_nm) / max(band_count - 1, 1)
                return [first_nm + step_nm * index for index in range(band_count)]
            listed = [float(item) for item in (given.split(",") if isinstance(given, str) else given)]
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"--wavelengths {given} is not understood. Give s185, FIRST:LAST or a list such as 506,538."
            ) from error
        return listed if len(listed) == band_count else None
