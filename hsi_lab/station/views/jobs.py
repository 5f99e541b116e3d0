"""The forms for the rest of the day's work. Most start a background task and show its progress."""

from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path

from PyQt5.QtCore import QPoint, QStandardPaths
from PyQt5.QtWidgets import QCheckBox, QDoubleSpinBox, QFileDialog, QSpinBox, QWidget

from acquisition.errors import HsiLabError
from hsi_lab.station.background import BackgroundTask
from hsi_lab.station.controller import Station
from hsi_lab.station.language import LANGUAGES, current_language, tr
from hsi_lab.station.launcher import write_launcher
from hsi_lab.station.views.dialogs import CalibrationDialog, FollowUp, Form, OpenDialogs, TaskDialog
from hsi_lab.station.views.treatments import TreatmentDialog
from hsi_lab.station.views.widgets import Choice, PathField
from hsi_lab.station.wording import frond_name

_MOST_LARVAE_COUNTED = 9999
_CORNER_GAP = QPoint(10, 60)


class Jobs:
    """Each public method is a menu item. Asked again while its dialog is open, it raises that dialog."""

    def __init__(self, parent: QWidget, station: Station) -> None:
        self.dialogs = OpenDialogs()
        self._parent = parent
        self._station = station

    def calibrate(self) -> None:
        if not self.dialogs.bring_up("calibration"):
            dialog = self.dialogs.open("calibration", CalibrationDialog(self._parent, self._station))
            # Out of the middle, since the operator needs to see the image.
            dialog.move(self._parent.geometry().bottomRight() - dialog.rect().bottomRight() - _CORNER_GAP)

    def record_treatment(self) -> None:
        if not self.dialogs.bring_up("treatments"):
            self.dialogs.open("treatments", TreatmentDialog(self._parent, self._station))

    def read_work_order(self) -> None:
        title, work_order = tr("Treatments"), PathField("file")

        def start() -> BackgroundTask:
            return self._station.start_task("record_treatments", work_order=_given(work_order))

        explanation = tr(
            "This records the treatments in a census's work order, once its dates are filled in."
        )
        fields = {tr("File"): work_order}
        self._ask_and_run("work order", title, explanation, fields, start)

    def count_by_hand(self) -> None:
        station, larvae = self._station, QSpinBox()
        larvae.setRange(0, _MOST_LARVAE_COUNTED)

        def record() -> None:
            count = larvae.value()
            station.do(lambda: station.captures.record_count(count))

        explanation = tr("This records {frond} without a shot.", frond=frond_name(station.entry.sample))
        self._ask(
            "count", tr("Count by hand"), explanation, {tr("Live larvae"): larvae}, tr("Record it"), record
        )
        larvae.selectAll()

    def open_shot(self) -> None:
        if path := QFileDialog.getOpenFileName(self._parent, tr("Open a shot"), str(self._station.folder))[0]:
            self._station.do(lambda: self._station.review.open_file(Path(path)))

    def score_folder(self) -> None:
        title, folder = tr("Score a folder"), PathField("folder")
        scale = QDoubleSpinBox()
        scale.setDecimals(4)
        scale.setSingleStep(0.01)
        scale.setSpecialValueText(tr("from the target or the file"))
        as_palms = QCheckBox(
            tr("One for each palm, from {frond}", frond=frond_name(self._station.entry.sample))
        )

        def start() -> BackgroundTask:
            return self._station.start_scoring(
                _given(folder), mm_per_px=scale.value() or None, as_palms=as_palms.isChecked()
            )

        fields = {tr("Folder"): folder, tr("mm per pixel"): scale, tr("Shots"): as_palms}
        explanation = tr(
            "Cubes and phone photos are scored into this workspace, in the order of their names."
        )
        self._ask_and_run("score", title, explanation, fields, start)

    def run_census(self) -> None:
        title, register = tr("Census report"), PathField("file")
        register.line.setPlaceholderText(tr("none: use the station's records"))
        language = Choice(LANGUAGES, current_language())
        out = PathField("folder", self._reports / f"census-{date.today()}")

        def start() -> BackgroundTask:
            return self._station.start_task(
                "run_census", register=register.path, language=language.value, out=_given(out)
            )

        fields = {tr("Register"): register, tr("Language"): language, tr("Write it in"): out}
        explanation = tr("The report says which blocks to treat, and by when.")
        self._ask_and_run("census", title, explanation, fields, start)

    def export(self) -> None:
        title, out = tr("Export"), PathField("folder", self._station.folder / "exports")
        formats = {
            "xlsx": tr("Excel workbook"),
            "csv": tr("CSV tables"),
            "register": tr("Census register"),
            "pictures": tr("Pictures with outlines"),
            "spectra": tr("Spectra of the larvae"),
            "crops": tr("A picture of each larva"),
            "coco": "COCO",
            "jsonl": "JSON Lines",
        }
        chosen = Choice(formats)

        def start() -> BackgroundTask:
            return self._station.start_task("export", format=chosen.value, out=_given(out))

        fields = {tr("Format"): chosen, tr("Write it in"): out}
        explanation = tr("All the shots are exported, with your corrections.")
        self._ask_and_run("export", title, explanation, fields, start)

    def export_spectra(self) -> None:
        if not self._station.spectra.kept:
            self._station.message.refuse(
                tr("Keep a spectrum first: draw a region, or select a larva and press K.")
            )
            return
        out = PathField("new file", self._station.folder / "exports" / "kept-spectra.csv")
        explanation = tr("The table has the mean and the standard deviation of each spectrum, band by band.")
        fields = {tr("File"): out}
        self._ask(
            "spectra",
            tr("Export the spectra"),
            explanation,
            fields,
            tr("Export"),
            lambda: self._station.spectra.export(_given(out)),
        )

    def print_target(self) -> None:
        title = tr("Print the target")
        size = Choice({"bench": tr("For the bench camera"), "a4": tr("For a phone (A4)")})

        def start() -> BackgroundTask:
            return self._station.start_task("write_target", size=size.value)

        explanation = tr("The target's squares give the scale.")
        self._ask_and_run("target", title, explanation, {tr("Size"): size}, start)

    def plan_round(self) -> None:
        title, blocks = tr("Field kit"), PathField("file")
        blocks.line.setPlaceholderText(tr("none: the same as last time"))
        bench = Choice({False: tr("For a phone (A4)"), True: tr("For the bench camera")})
        out = PathField("folder", self._reports / f"field-kit-{date.today()}")

        def start() -> BackgroundTask:
            return self._station.start_task(
                "plan_round",
                blocks=blocks.path,
                estate=self._station.entry.sample.estate,
                bench=bench.value,
                language=current_language(),
                out=_given(out),
            )

        fields = {tr("Table or map of blocks"): blocks, tr("Pages"): bench, tr("Write it in"): out}
        explanation = tr(
            "This chooses the next round's palms, and writes a walking list, coded pages and bag labels."
        )
        self._ask_and_run("kit", title, explanation, fields, start)

    def study_bands(self) -> None:
        title, count = tr("Band study"), QSpinBox()
        count.setRange(1, 8)
        count.setValue(2)

        def start() -> BackgroundTask:
            return self._station.start_task(
                "study_bands", count=count.value(), out=self._reports / f"bands-{date.today()}"
            )

        train_on_them: FollowUp = (tr("Train on these bands"), lambda state: self.train(bands=state.product))
        explanation = tr("This finds the wavelengths that best tell your labelled larvae apart.")
        fields = {tr("Bands"): count}
        self._ask_and_run("bands", title, explanation, fields, start, train_on_them)

    def train(self, **options: object) -> None:
        station = self._station
        switch: FollowUp = (tr("Use the new model"), lambda state: station.use_model(Path(state.product)))
        self._run("training", tr("Train from my labels"), lambda: station.start_training(**options), switch)

    def teach(self, **options: object) -> None:
        station = self._station
        switch: FollowUp = (tr("Use the new finder"), lambda state: station.use_model(Path(state.product)))
        self._run("teaching", tr("Teach the finder"), lambda: station.start_teaching(**options), switch)

    def choose_model(self) -> None:
        models = str(self._station.folder / "models")
        if path := QFileDialog.getExistingDirectory(self._parent, tr("A model's folder"), models):
            self._station.use_model(Path(path))

    def make_launcher(self) -> None:
        self._station.message.say(tr("Wrote {path}.", path=launcher_on_desktop()), "good")

    @property
    def _reports(self) -> Path:
        return self._station.folder / "reports"

    def _ask(
        self,
        name: str,
        title: str,
        explanation: str,
        fields: Mapping[str, QWidget],
        verb: str,
        submit: Callable[[], object],
    ) -> None:
        if not self.dialogs.bring_up(name):
            form = Form(self._parent, title, explanation, fields, verb, submit)
            form.setModal(True)  # the frond that it names must stay the one entered
            self.dialogs.open(name, form)

    def _ask_and_run(
        self,
        name: str,
        title: str,
        explanation: str,
        fields: Mapping[str, QWidget],
        start: Callable[[], BackgroundTask],
        follow_up: FollowUp | None = None,
    ) -> None:
        self._ask(
            name, title, explanation, fields, tr("Start"), lambda: self._run(name, title, start, follow_up)
        )

    def _run(
        self,
        name: str,
        title: str,
        start: Callable[[], BackgroundTask],
        follow_up: FollowUp | None = None,
    ) -> None:
        """Start a task, whose dialog takes the place of its form."""
        if isinstance(self.dialogs.get(name), TaskDialog):
            self.dialogs.bring_up(name)
        else:
            self.dialogs.open(name, TaskDialog(self._parent, title, start(), follow_up))


def launcher_on_desktop() -> Path:
    """Write the launcher on the user's desktop, and return its path."""
    return write_launcher(Path(QStandardPaths.writableLocation(QStandardPaths.DesktopLocation)))


def _given(field: PathField) -> Path:
    if field.path is None:
        raise HsiLabError(tr("Choose a folder or file first."))
    return field.path
