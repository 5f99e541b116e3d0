"""What the window remembers between shifts, in the workspace's `station.ini`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from PyQt5.QtCore import QByteArray, QSettings

if TYPE_CHECKING:
    from hsi_lab.station.views.window import StationWindow

FILE = "station.ini"


def save(window: "StationWindow") -> None:
    settings = _settings(window)
    settings.setValue("window/geometry", window.saveGeometry())
    settings.setValue("window/layout", window.saveState())
    for name, (widget, attribute) in _controls(window).items():
        settings.setValue(f"controls/{name}", widget.property(attribute))
    settings.sync()


def restore(window: "StationWindow") -> None:
    """A value that cannot be read keeps its default."""
    settings = _settings(window)
    with suppress(TypeError):
        window.restoreGeometry(settings.value("window/geometry", QByteArray(), QByteArray))
        window.restoreState(settings.value("window/layout", QByteArray(), QByteArray))
    for name, (widget, attribute) in _controls(window).items():
        if (value := settings.value(f"controls/{name}")) is not None:
            widget.setProperty(attribute, value)  # Qt converts it, or leaves the widget as it is
    if (threshold := settings.value("controls/threshold")) is not None:
        window.tally_panel.threshold.setProperty("value", threshold)  # it moves to the database, for reports
        settings.remove("controls/threshold")


def _settings(window: "StationWindow") -> QSettings:
    settings = QSettings(str(window.station.folder / FILE), QSettings.IniFormat)
    settings.setIniCodec("UTF-8")
    return settings


def _controls(window: "StationWindow") -> dict[str, tuple[Any, str]]:
    look, camera = window.look_bar, window.camera_panel
    controls: dict[str, tuple[Any, str]] = {
        "then": (window.sample_panel.advance, "currentText"),
        "view": (look.view, "currentText"),
        "band_nm": (look.band, "value"),
        "black": (look.black, "value"),
        "white": (look.white, "value"),
        "saturation": (look.saturation, "checked"),
    }
    if window.station.camera.exposure_range_ms is not None:
        controls |= {
            "exposure_ms": (camera.exposure, "value"),
            "auto_exposure": (camera.automatic, "checked"),
        }
    return controls
