"""The interface of every camera. A driver only yields frames; its caller owns the thread."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import NDArray

from acquisition.cube import Cube, Floats
from acquisition.scan import ShotFiles

Subject: TypeAlias = Literal["tray", "dark", "white"] | Callable[[float], Floats]
"""What lies under the camera. A printed sheet is a function that draws it at so many mm per pixel."""


@dataclass(frozen=True, kw_only=True)
class CameraFrame:
    """A cube in memory, with its pan image if it is coarse; or else a shot on disk.

    Attributes
    ----------
    number
        Rises by one for each frame taken, so a gap shows frames that were lost.
    taken_s
        A `time.monotonic` reading. The frame shows nothing that was there only before it.
    try_later
        Set on a shot that the operator took in other software. Call it if the files cannot be read: it
        has them handed out again, and says whether it is still too early to call the shot failed.
    is_backlog
        Whether the shot was on disk before the camera was opened.
    """

    number: int
    cube: Cube | None = None
    pan: NDArray[Any] | None = None
    files: ShotFiles | None = None
    taken_s: float = field(default_factory=time.monotonic)
    try_later: Callable[[], bool] | None = None
    is_backlog: bool = False


class Camera(Protocol):
    """A source of frames. A driver that inherits from it writes only `open`, `close` and `grab`.

    A fault raises `HsiLabError`; close and open the camera to try again. Call it from one thread, except
    for `expect` and the drills.

    Attributes
    ----------
    streams
        Whether it gives a stream to capture from. If not, each of its frames is a capture.
    exposure_range_ms
        None where the exposure cannot be set.
    has_auto_exposure
        Whether `set_exposure` takes None. It may be known only once the camera is open.
    gives_simulated_frames
        Whether its frames are known, before the first one, to be simulated.
    """

    name: str
    streams: bool = True
    exposure_range_ms: tuple[float, float] | None = None
    has_auto_exposure: bool = False
    gives_simulated_frames: bool = False

    def open(self) -> None:
        """Connect to the device."""

    def close(self) -> None:
        """Release the device. Safe to call at any time, and twice."""

    def grab(self, timeout_s: float) -> CameraFrame | None:
        """Return the next frame, or None if there is none within the timeout."""

    def drain(self) -> list[CameraFrame]:
        """Return the captures that were taken and not yet handed out. Call it before closing."""
        return []

    def set_exposure(self, exposure_ms: float | None) -> None:
        """Set the exposure, where it can be set. None is automatic."""
        return

    def expect(self, subject: Subject) -> None:
        """Announce what the operator was asked to lay under the camera. A simulator lays it there itself."""
        return

    def drills(self) -> Mapping[str, Callable[[], None]]:
        """Return the faults that an operator can cause for practice, by name."""
        return {}


class Pacer:
    """Lets frames through at a steady rate."""

    def __init__(self, frames_per_s: float) -> None:
        self._period_s = 1 / frames_per_s
        self._due_s = 0.0

    def wait(self, timeout_s: float) -> bool:
        """Sleep until the next frame is due. Return False if that is later than the timeout."""
        wait_s = max(self._due_s - time.monotonic(), 0)
        time.sleep(min(wait_s, timeout_s))
        if wait_s > timeout_s:
            return False
        self._due_s = max(self._due_s + self._period_s, time.monotonic())
        return True
