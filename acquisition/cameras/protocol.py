"""What every camera does. A driver only yields frames; whoever calls it owns the thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from acquisition.cube import Cube
from acquisition.scan import ShotFiles


@dataclass(frozen=True, kw_only=True)
class CameraFrame:
    """A cube in memory, with its pan image if it is coarse; or else a shot on disk."""

    number: int
    """Rises by one for each frame taken, so a gap shows frames that were lost."""
    cube: Cube | None = None
    pan: NDArray[Any] | None = None
    files: ShotFiles | None = None
    arrived_s: float = field(default_factory=time.monotonic)
    try_later: Callable[[], bool] | None = None
    """Set on a shot that the operator took in other software. Call it if the files cannot be read: it
    has them handed out again, and says whether it is still too early to call the shot failed."""
    is_backlog: bool = False
    """Whether it was there before the camera was opened."""


class Camera(Protocol):
    """Used from one thread. A fault raises `HsiLabError`; close and open the camera to try again."""

    name: str
    streams: bool
    """Whether it gives a stream to capture from. If not, each of its frames is a capture."""
    exposure_range_ms: tuple[float, float] | None
    """None where the exposure cannot be set."""

    def open(self) -> None: ...

    def close(self) -> None:
        """Safe to call at any time, and twice."""

    def grab(self, timeout_s: float) -> CameraFrame | None:
        """The next frame, or None if there is none within the timeout."""

    def drain(self) -> list[CameraFrame]:
        """Before closing: the captures that were taken and not yet handed out."""

    def set_exposure(self, exposure_ms: float | None) -> None:
        """None is automatic."""


class Pacer:
    """Lets frames through at a steady rate."""

    def __init__(self, frames_per_s: float) -> None:
        self._period_s, self._due_s = 1 / frames_per_s, 0.0

    def wait(self, timeout_s: float) -> bool:
        """Sleep until the next frame is due; False if that is later than the timeout."""
        wait_s = max(self._due_s - time.monotonic(), 0)
        time.sleep(min(wait_s, timeout_s))
        if wait_s > timeout_s:
            return False
        self._due_s = max(self._due_s + self._period_s, time.monotonic())
        return True
