"""Write a band study: `report.html`, `bands.json` and the figures with their tables."""

import json
from pathlib import Path

from acquisition.outputs import replacing_own
from classifiers.bands.nested import RESAMPLES
from hsi_lab.band_study import conclusion
from hsi_lab.band_study.charts import ChartTable
from hsi_lab.band_study.figures import draw_figures
from hsi_lab.band_study.spectra import LabelledSpectra
from hsi_lab.band_study.study import NEAR_NM, BandStudy
from hsi_lab.band_study.table import write_table
from hsi_lab.base.version import __version__
from hsi_lab.base.wording import bands_listed
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.documents.pages import render
from hsi_lab.documents.report_files import write_svg

SUMMARY_FILE = "bands.json"
REPORT_FILE = "report.html"
SPECTRA_FILE = "spectra.csv"


def write_report(
    folder: Path,
    study: BandStudy,
    tables: dict[str, ChartTable],
    spectra: LabelledSpectra | None,
    *,
    overwrite: bool,
) -> None:
    """Write all of a study's files in one step, so that a failure leaves the earlier ones as they were.

    Parameters
    ----------
    spectra
        Written as `spectra.csv`, if given.
    """
    figures = draw_figures(study, tables)
    page = render(
        __package__,
        "report.html",
        study=study,
        words=conclusion,
        listed=bands_listed,
        figures=figures,
        resamples=RESAMPLES,
        near_nm=NEAR_NM,
        version=__version__,
    )
    with replacing_own(folder / SUMMARY_FILE, overwrite=overwrite) as staged:
        staged.write_text(json.dumps(study.to_dict(), indent=1, default=str) + "\n", encoding="utf-8")
        staged.with_name(REPORT_FILE).write_text(page, encoding="utf-8", errors="replace")
        for name, table in tables.items():
            rows = zip(*(column.tolist() for column in table.values()), strict=True)
            write_csv(staged.with_name(f"{name}.csv"), [list(table), *rows], digits=6)
        for name, figure in figures.items():
            write_svg(staged.with_name(f"{name}.svg"), figure)
        if spectra is not None:
            write_table(spectra, staged.with_name(SPECTRA_FILE))
