"""What the window remembers between shifts, in the workspace's `station.ini`."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from PyQt5.QtCore import QByteArray, QSettings
from PyQt5.QtWidgets import QMainWindow, QWidget

from hsi_lab.station.views.widgets import Choice

FILE = "station.ini"
_LAYOUT_VERSION = 2  # a layout saved with other panels is passed over


class Preferences:
    """Keeps a window's layout, and the values of some controls by name."""

    def __init__(self, workspace: Path, window: QMainWindow, controls: Mapping[str, QWidget]) -> None:
        self._settings = QSettings(str(workspace / FILE), QSettings.IniFormat)
        self._settings.setIniCodec("UTF-8")
        self._window = window
        self._controls = controls

    def save(self) -> None:
        self._settings.setValue("window/geometry", self._window.saveGeometry())
        self._settings.setValue("window/layout", self._window.saveState(_LAYOUT_VERSION))
        for name, control in self._controls.items():
            value = (
                control.value if isinstance(control, Choice) else control.property(_main_property(control))
            )
            self._settings.setValue(f"controls/{name}", value)
        self._settings.sync()

    def restore(self) -> None:
        """Restore them. A value that cannot be read keeps its default."""
        settings = self._settings
        with suppress(TypeError):
            self._window.restoreGeometry(settings.value("window/geometry", QByteArray(), QByteArray))
            self._window.restoreState(
                settings.value("window/layout", QByteArray(), QByteArray), _LAYOUT_VERSION
            )
        for name, control in self._controls.items():
            if (value := settings.value(f"controls/{name}")) is None:
                continue
            if isinstance(control, Choice):
                control.choose(value)
            else:
                control.setProperty(_main_property(control), value)  # Qt converts it, or leaves it as it is


def _main_property(control: QWidget) -> str:
    """Name the property that holds a control's value, such as a check box's ``checked``."""
    return str(control.metaObject().userProperty().name())
