"""Write a report as a PDF of A4 pages."""

import base64
import io
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from reportlab import platypus, rl_config
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth

from hsi_lab.documents.palette import INK, QUIET, RULE
from hsi_lab.field_census.report.fonts import BOLD, REGULAR, markup, register_fonts
from hsi_lab.field_census.report.parts import (
    TONES,
    WIDTH_PT,
    Cell,
    Chart,
    Dot,
    Label,
    Part,
    Report,
    Shape,
    Table,
    Text,
)

_MARGIN_PT = (A4[0] - WIDTH_PT) / 2
_FRAME_PADDING_PT = 6
_CELL_PADDING_PT = 4
_ROOM_FOR_A_START_PT = 130
_SPARE_LINE_PT = 24
_MAX_ROWS_ON_A_PAGE = 30
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"fontName": BOLD, "fontSize": 18, "spaceAfter": 2},
    "heading": {"fontName": BOLD, "fontSize": 13, "spaceBefore": 14, "spaceAfter": 3},
    "subheading": {"fontName": BOLD, "fontSize": 10, "spaceBefore": 6, "spaceAfter": 3, "keepWithNext": True},
    "lead": {"fontName": BOLD, "fontSize": 12, "spaceBefore": 8, "spaceAfter": 3},
    "body": {"fontSize": 8.5, "spaceAfter": 4},
    "quiet": {"fontSize": 8, "textColor": QUIET, "spaceAfter": 4},
    "warning": {
        "fontSize": 8.5,
        "backColor": TONES["undecided"][1],
        "borderPadding": 4,
        "leftIndent": 4,
        "rightIndent": 4,
        "spaceBefore": 9,
        "spaceAfter": 10,
    },
    "column": {"fontName": BOLD, "fontSize": 6.8, "textColor": QUIET},
    "cell": {"fontSize": 8},
    "bold": {"fontName": BOLD, "fontSize": 8},
    "detail": {"fontSize": 6.8, "textColor": QUIET},
}


def write_pdf(path: Path, report: Report) -> None:
    """Write a report. Its first section has a page to itself."""
    register_fonts()
    rl_config.useA85 = 0  # pages as binary, which is smaller and much quicker to write
    first, *others = report.sections
    story = [_paragraph(first.heading, "title"), *map(_flowable, first.parts), platypus.PageBreak()]
    for index, section in enumerate(others):
        if section.starts_page and index:
            story.append(platypus.PageBreak())
        # A heading stays with its map, or with the first rows of its table.
        tallest = max((part.height for part in section.parts if isinstance(part, Chart)), default=0)
        story.append(platypus.CondPageBreak(_ROOM_FOR_A_START_PT + tallest))
        story += [
            _paragraph(section.heading, "title" if section.starts_page else "heading"),
            *map(_flowable, section.parts),
        ]

    def draw_footer(canvas: Any, document: Any) -> None:
        canvas.setFont(REGULAR, 7)
        canvas.setFillColor(QUIET)
        canvas.drawString(_MARGIN_PT, 24, report.footer)
        canvas.drawRightString(A4[0] - _MARGIN_PT, 24, report.say("format.page", number=document.page))

    margins = dict.fromkeys(
        ("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN_PT - _FRAME_PADDING_PT
    )
    with path.open("wb") as file:
        platypus.SimpleDocTemplate(
            file,
            pagesize=A4,
            title=first.heading,
            author="",
            subject="",
            creator="hsi-lab",
            lang=report.say.language,
            initialFontName=REGULAR,
            invariant=True,  # so that the same inputs give the same bytes
            **margins,
        ).build(story, onFirstPage=draw_footer, onLaterPages=draw_footer)


def rows_that_fit(title: str, paragraphs: Sequence[Part], table: Table) -> int:
    """Return how many of a table's rows fit on a page under a title and paragraphs, with a line to spare."""
    register_fonts()
    above = [_paragraph(title, "title"), *map(_flowable, paragraphs)]
    used_pt = sum(
        each.wrap(WIDTH_PT, A4[1])[1] + each.getSpaceBefore() + each.getSpaceAfter() for each in above
    )
    room_pt = A4[1] - 2 * _MARGIN_PT - used_pt - _SPARE_LINE_PT

    def height_pt(count: int) -> float:
        return float(_table(replace(table, rows=table.rows[:count])).wrap(WIDTH_PT, 10 * A4[1])[1])

    return bisect_right(range(1, min(len(table.rows), _MAX_ROWS_ON_A_PAGE) + 1), room_pt, key=height_pt)


def _flowable(part: Part) -> Any:
    if isinstance(part, Text):
        return _paragraph(part.text, part.style)
    return _table(part) if isinstance(part, Table) else _ChartFlowable(part)


def _table(table: Table) -> Any:
    rows = [[_paragraph(heading, "column") for heading in table.headings]] if table.headings else []
    everywhere = (0, 0), (-1, -1)
    style = [
        ("FONTNAME", *everywhere, REGULAR),
        ("VALIGN", *everywhere, "MIDDLE"),
        ("LINEBELOW", *everywhere, 0.4, RULE),
        *((f"{side}PADDING", *everywhere, _CELL_PADDING_PT) for side in ("LEFT", "RIGHT")),
    ]
    for row in table.rows:
        for column, cell in enumerate(row):
            if isinstance(cell, Cell) and cell.tone:
                style.append(("BACKGROUND", (column, len(rows)), (column, len(rows)), TONES[cell.tone][1]))
        rows.append([_cell(cell, width) for cell, width in zip(row, table.widths, strict=True)])
    return platypus.LongTable(rows, table.widths, style=style, repeatRows=int(bool(table.headings)))


def _cell(cell: Cell | Chart, width: float) -> Any:
    if isinstance(cell, Chart):
        return _ChartFlowable(cell)
    room_pt = width - 2 * _CELL_PADDING_PT
    content = [_cell_text(cell.text, "bold" if cell.is_bold else "cell", cell.tone, room_pt)]
    if cell.detail:
        content.append(_cell_text(cell.detail, "detail", "", room_pt))
    if cell.picture:
        picture, side = (
            io.BytesIO(base64.b64decode(cell.picture.partition(",")[2])),
            width - 2 * _CELL_PADDING_PT,
        )
        content.insert(0, platypus.Image(picture, side, side, kind="proportional"))
    return content


def _cell_text(text: str, style: str, tone: str, room_pt: float) -> Any:
    """Plain lines take a fifth of a paragraph's time, and a large estate has thousands of cells."""
    lines = _plain_lines(text, style, room_pt)
    return _paragraph(text, style, tone) if lines is None else _Lines(lines, _style(style, tone), room_pt)


@lru_cache(maxsize=4096)
def _plain_lines(text: str, style: str, room_pt: float) -> list[str] | None:
    """Break text at its spaces. None if it needs another font, or has a word that is too long."""
    if not register_fonts().issuperset(text):
        return None
    lines: list[str] = []
    left_pt = 0.0
    for word in filter(None, text.split(" ")):
        if (word_pt := _width_pt(word, style)) > room_pt:
            return None
        left_pt -= _width_pt(" ", style) + word_pt
        if left_pt < 0:
            lines.append(word)
            left_pt = room_pt - word_pt
        else:
            lines[-1] += f" {word}"
    return lines


@lru_cache(maxsize=4096)
def _width_pt(word: str, style: str) -> float:
    return float(stringWidth(word, _style(style, "").fontName, _style(style, "").fontSize))


@cache
def _colour(code: str) -> Any:
    return HexColor(code)


def _paragraph(text: str, style: str, tone: str = "") -> Any:
    return platypus.Paragraph(markup(text), _style(style, tone))


@cache
def _style(name: str, tone: str) -> Any:
    given: dict[str, Any] = {"fontName": REGULAR, "textColor": TONES[tone][0] if tone else INK} | _STYLES[
        name
    ]
    return ParagraphStyle(name, leading=1.28 * given["fontSize"], **given)


class _Lines(platypus.Flowable):  # type: ignore[misc]
    def __init__(self, lines: list[str], style: Any, width: float) -> None:
        super().__init__()
        self._lines, self._style = lines, style
        self.width, self.height = width, style.leading * len(lines)

    def drawOn(self, canvas: Any, x: float, y: float, _sW: float = 0) -> None:
        style = self._style
        text = canvas.beginText(x, y + self.height - style.fontSize)
        text.setFont(style.fontName, style.fontSize, style.leading)
        text.setFillColor(_colour(style.textColor))
        text.textLines(self._lines)
        canvas.drawText(text)


class _ChartFlowable(platypus.Flowable):  # type: ignore[misc]
    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self._marks, self.width, self.height = chart.marks, chart.width, chart.height

    def draw(self) -> None:
        for mark in self._marks:
            if isinstance(mark, Label):
                self._write(mark)
            elif isinstance(mark, Dot):
                self._dot(mark)
            else:
                self._trace(mark)

    def _path(self, points: Sequence[tuple[float, float]]) -> str:
        """Return PDF's operators for a line. ReportLab's own paths take ten times as long to format."""
        return " ".join(
            f"{x:.2f} {self.height - y:.2f} {'l' if at else 'm'}" for at, (x, y) in enumerate(points)
        )

    def _dot(self, dot: Dot) -> None:
        """Draw a dot as a solid line of no length with round ends."""
        colour = "{:.3f} {:.3f} {:.3f} RG".format(*_colour(dot.fill).rgb())
        self.canv.addLiteral(
            f"q {colour} {2 * dot.radius:.2f} w 1 J [] 0 d {self._path([(dot.x, dot.y)] * 2)} S Q"
        )

    def _trace(self, shape: Shape) -> None:
        canvas = self.canv
        if shape.fill:
            canvas.setFillColor(_colour(shape.fill))
        else:
            canvas.setStrokeColor(_colour(shape.stroke))
            canvas.setLineWidth(0.7)
            canvas.setDash([3, 2] if shape.is_dashed else [])
        canvas.addLiteral(f"{self._path(shape.points)} {'f*' if shape.fill else 'S'}")

    def _write(self, label: Label) -> None:
        share = {"start": 0, "middle": 0.5, "end": 1}[label.anchor]
        if register_fonts().issuperset(label.text):
            self.canv.setFont(REGULAR, label.size)
            self.canv.setFillColor(_colour(label.fill))
            left = label.x - share * stringWidth(label.text, REGULAR, label.size)
            self.canv.drawString(left, self.height - label.y, label.text)
            return
        # A block's name may need several fonts, which only a paragraph can mix.
        style = ParagraphStyle(
            "label", fontName=REGULAR, fontSize=label.size, leading=label.size, textColor=label.fill
        )
        text = platypus.Paragraph(markup(label.text), style)
        text.wrap(WIDTH_PT, label.size)
        length_pt = sum(text.getActualLineWidths0())
        text.drawOn(self.canv, label.x - share * length_pt, self.height - label.y)
