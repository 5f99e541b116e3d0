"""The report as one HTML file, which needs nothing beside it."""

from pathlib import Path

from hsi_lab.documents.pages import template_environment
from hsi_lab.field_census.report import parts


def write_page(path: Path, report: parts.Report) -> None:
    """Write the report as one HTML file."""
    templates = template_environment(__package__).overlay(trim_blocks=True, lstrip_blocks=True)
    templates.tests["a"] = lambda part, kind: isinstance(part, getattr(parts, kind))
    templates.filters["path"] = lambda points: " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    path.write_text(templates.get_template("page.html").render(report=report, parts=parts), encoding="utf-8")
