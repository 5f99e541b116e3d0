"""What a report is built from. The page and the PDF each know how to draw these, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

from hsi_lab.documents.palette import QUIET
from hsi_lab.field_census.phrases.catalogue import Phrases

TONES = {
    # The ink and the ground. Words always say the same, for print in grey and for colour-blind readers.
    "above": ("#a8201a", "#fde7e4"),
    "undecided": ("#8a5a00", "#fff4d6"),
    "below": ("#1a6b45", "#e3f4ea"),
    "pupated": ("#5b2d9e", "#efe6fb"),
    "treated": ("#0b5c94", "#e2f0fa"),
}
WIDTH_PT = 515
"""Of the text on an A4 page."""


@dataclass(frozen=True, slots=True)
class Shape:
    """A line through the points, or with a `fill` the area inside them. y runs downwards."""

    points: Sequence[tuple[float, float]]
    stroke: str = ""
    fill: str = ""
    is_dashed: bool = False

    @classmethod
    def box(cls, x: float, y: float, width: float, height: float, fill: str) -> Self:
        return cls([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], fill=fill)


@dataclass(frozen=True, slots=True)
class Dot:
    """A filled circle."""

    x: float
    y: float
    radius: float
    fill: str


@dataclass(frozen=True, slots=True)
class Label:
    """A line of text in a chart."""

    x: float
    y: float
    """Of its baseline."""
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    fill: str = QUIET
    size: float = 6.5


@dataclass(frozen=True)
class Chart:
    """A drawing, measured in points."""

    width: float
    height: float
    description: str
    marks: list[Shape | Dot | Label] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Cell:
    """A line or two in bold or plain, over smaller ones, under a picture if it has one."""

    text: str
    detail: str = ""
    is_bold: bool = False
    tone: str = ""
    picture: str = ""
    """A PNG as a data URL."""


@dataclass(frozen=True)
class Table:
    """Rows of cells. On a phone each row is a card, whose cells are labelled with the headings."""

    widths: Sequence[float]
    """In points, adding up to `WIDTH_PT`."""
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell | Chart]]


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    style: Literal["body", "quiet", "lead", "warning", "subheading"] = "body"


Part: TypeAlias = Text | Table | Chart


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. `name` is its anchor in the page."""

    name: str
    heading: str
    parts: Sequence[Part]
    starts_page: bool = False


@dataclass(frozen=True)
class Report:
    """The first section is the decision, and its heading is the report's title."""

    say: Phrases
    sections: Sequence[Section]
    footer: str
