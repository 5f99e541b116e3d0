"""One true census, written in random layouts and with random slips, as estates keep their registers."""

import csv
import random
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

import numpy as np
import xlsxwriter

import hsi_lab

LAST_DAY = date(2026, 3, 27)
HEADINGS = {
    "block": ["block", "Block", "BLOK", "No. Blok", "Field", "Block No."],
    "date": ["date", "Date", "Tarikh", "Tanggal", "Census date"],
    "row": ["row", "Baris", "Row No."],
    "palm": ["palm", "Palm No.", "Pokok", "No. Pohon", "Tree"],
    "frond": ["frond", "Pelepah", "Frond no."],
    "species": ["species", "Pest", "Jenis ulat"],
    "larvae": ["larvae", "Live larvae", "Ulat hidup", "No. of larvae", "Bil. ulat", "Count"],
    "notes": ["notes", "Remarks", "Catatan"],
}
STAGE_GROUPS = [
    ["S1", "S2", "S3"],
    ["L1-L3", "L4-L7"],
    ["Small", "Medium", "Large"],
    ["Kecil", "Sedang", "Besar"],
]
DATE_STYLES = ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y", "%d-%b-%y", "%m/%d/%Y", None]
SLIPS = [
    *("dashes", "blanks", "unreadable", "pasted block", "pasted row", "lost zeros", "future", "last year"),
    *("swapped", "bad date", "unknown row heading", "unknown species heading", "unread sheet"),
    *("placeholder", "missing block", "missing date"),
]


@dataclass(frozen=True)
class Frond:
    block: str
    day: date | str
    row: int
    palm: int
    species: str
    larvae: int | str


@dataclass
class Layout:
    """How a register is written. Every choice keeps all that the census holds."""

    rng: random.Random
    shape: str
    split_by: str
    details_above: bool
    first_row_only: bool
    totals: str
    is_workbook: bool
    date_style: str | None
    headings: dict[str, str]
    stages: list[str]
    unread_last_sheet: bool = False
    merges: list = field(default_factory=list)


def true_census(rng):
    """Three blocks in two rounds, from nearly clean to an outbreak. Some list rows, and some two species."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    has_rows = rng.random() < 0.3
    species = ["Metisa plana", "Pteroma pendula"] if rng.random() < 0.2 else [""]
    blocks = rng.choice([["007", "008", "012"], ["A", "B", "C"], ["P96A", "P96B", "P02"]])
    fronds = []
    for day in (LAST_DAY - timedelta(rng.choice([14, 22])), LAST_DAY):
        for block in blocks:
            places = [(row, palm) for row in (1, 11, 21) for palm in (1, 6, 11, 16)]
            if not has_rows:
                places = [(0, palm) for palm in range(1, rng.choice([9, 11, 13]))]
            means = {name: rng.choice([0.7, 3, 5, 8, 13, 18, 30]) for name in species}
            k = rng.choice([0.7, 2, 8])
            fronds += [
                Frond(block, day, *place, name, int(numbers.negative_binomial(k, k / (k + mean))))
                for place in places
                for name, mean in means.items()
            ]
    return fronds


def random_layout(rng, fronds):
    shapes = ["rows", "rows", "stages", "stacked stages", "traits", "dates", "form", "fronds"]
    shapes += [] if fronds[0].row else ["palms"]
    shapes += ["species"] * 2 if fronds[0].species else []
    shape = rng.choice(shapes)
    is_plain = shape in ("form", "traits")
    is_workbook = rng.random() < 0.5
    return Layout(
        rng=rng,
        shape=shape,
        split_by=rng.choice(["", "block"] if shape == "dates" else ["", "", "day", "block"]),
        details_above=not is_plain and shape not in ("dates", "palms") and rng.random() < 0.25,
        first_row_only=not is_plain and rng.random() < 0.3,
        totals="" if is_plain else rng.choice(["", "", "Total", "Jumlah", "Average"]),
        is_workbook=is_workbook,
        date_style=rng.choice(DATE_STYLES[: None if is_workbook else -1]),
        headings={name: rng.choice(spellings) for name, spellings in HEADINGS.items()},
        stages=rng.choice(STAGE_GROUPS),
    )


def with_slip(slip, fronds, layout):
    """Return the fronds as a tired clerk would copy them. Some slips change the layout instead."""
    rng = layout.rng
    block = rng.choice(sorted({each.block for each in fronds}))
    chosen = [each for each in fronds if each.block == block and each.day == LAST_DAY]
    some = chosen[-rng.choice([1, 2, len(chosen) // 2, len(chosen)]) :]
    one = [rng.choice(chosen[1:])]

    def changed(targets, **values):
        return [replace(each, **values) if each in targets else each for each in fronds]

    zeros = [each for each in fronds if each.larvae == 0]
    after = fronds.index(chosen[-1]) + 1
    if slip == "unknown row heading":
        layout.headings["row"] = "Rentis"
    elif slip == "unknown species heading":
        layout.headings["species"] = "Kod"
        return [replace(each, species=each.species and f"K{len(each.species)}x") for each in fronds]
    elif slip == "unread sheet":
        layout.unread_last_sheet = True
    return {
        "dashes": changed(zeros, larvae=rng.choice(["-", "nil", "–"])),
        "blanks": changed(zeros, larvae=""),
        "unreadable": changed(one, larvae=rng.choice(["many", "1O", "12?", ">50"])),
        "placeholder": [
            *fronds[:after],
            replace(chosen[-1], palm=chosen[-1].palm + 1, larvae=999),
            *fronds[after:],
        ],
        "pasted block": [*fronds[:after], *chosen, *fronds[after:]],
        "pasted row": [*fronds[:after], *some[:1], *fronds[after:]],
        "lost zeros": changed(some, block=block.lstrip("0").replace("P", "P-")),
        "future": changed(some, day=LAST_DAY.replace(year=2062)),
        "last year": changed(some, day=LAST_DAY.replace(year=2025)),
        "swapped": [
            replace(each, day=date(2026, 5, 3))
            if each.day == date(2026, 3, 5)
            else replace(each, day=f"{each.day:%d/%m/%Y}")
            for each in fronds
        ],
        "bad date": changed(some, day="32/03/2026"),
        "missing block": changed(one, block=""),
        "missing date": changed(one, day=""),
    }.get(slip, fronds)


def suits(slip, layout):
    """Tell whether a slip can be made in a layout, and leaves a trace there."""
    if slip in ("missing block", "missing date"):
        return layout.shape in ("rows", "stages", "form") and not (layout.details_above or layout.split_by)
    if slip == "swapped":
        return layout.is_workbook and layout.date_style is None
    if slip in ("pasted block", "pasted row", "placeholder"):
        return layout.shape in ("rows", "stages", "form", "traits")
    return layout.split_by != "" if slip == "unread sheet" else True


def write_layout(fronds, layout, folder):
    """Write the register, and return its files."""
    rng, parts = layout.rng, {}
    for each in fronds:
        parts.setdefault(getattr(each, layout.split_by, ""), []).append(each)
    sheets = []
    for part in parts.values():
        if layout.unread_last_sheet and len(sheets) == len(parts) - 1:
            layout.headings["larvae"], layout.stages = "Temuan", ["Kelas A", "Kelas B"]
        layout.merges = []
        sheets.append((_sheet(part, layout), layout.merges))
    if layout.is_workbook:
        return [_write_workbook(folder / "register.xlsx", sheets)]
    encoding, separator = rng.choice([("utf-8", ","), ("utf-8-sig", ";"), ("cp1252", ","), ("utf-16", "\t")])
    paths = [folder / f"part{number}.csv" for number in range(len(sheets))]
    for path, (rows, _) in zip(paths, sheets, strict=True):
        with path.open("w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    return paths


def outcome(seed, folder, slip=None):
    """Census one random register. Each block is `same` as in the clean file, `withheld` or `wrong`."""
    rng = random.Random(seed)
    fronds = true_census(rng)
    layout = random_layout(rng, fronds)
    while slip and not suits(slip, layout):
        layout = random_layout(rng, fronds)
    clean = Path(folder, "clean.csv")
    with clean.open("w", newline="") as file:
        csv.writer(file).writerow(["block", "date", "palm", "species", "larvae"])
        csv.writer(file).writerows(
            [f.block, f.day, 100 * f.row + f.palm, f.species, f.larvae] for f in fronds
        )
    paths = write_layout(with_slip(slip, fronds, layout) if slip else fronds, layout, Path(folder))
    expected = {(each.name, each.species.name): each.latest for each in hsi_lab.census(clean).blocks}
    try:
        census = hsi_lab.census(paths)
    except hsi_lab.HsiLabError:  # the whole register is refused, with its cause
        return Counter(withheld=len(expected))
    found = {(each.name, each.species.name): each for each in census.blocks}
    results = Counter()
    for (name, species), truth in expected.items():
        block = found.get((name, species)) or found.get((name, "Metisa plana"))
        if block is None:  # every row of it is named as unusable
            results["withheld" if census.problems else "wrong"] += 1
        elif block.action == "check":
            results["withheld" if census.problems and block.latest.density.obstacle else "wrong"] += 1
        else:
            is_same = block.latest.density.verdict == truth.density.verdict and block.species.name == species
            results["same" if is_same and (slip or block.latest.density == truth.density) else "wrong"] += 1
    results["wrong"] += sum(each.action != "check" for key, each in found.items() if key not in expected)
    return +results


def outcomes(seeds, folder, *, with_slips=False):
    """Add up `outcome` over many registers. The slips take turns."""
    slips = SLIPS if with_slips else [None]
    return sum((outcome(seed, folder, slips[seed % len(slips)]) for seed in seeds), Counter())


def _sheet(fronds, layout):
    rng = layout.rng
    rows = [[rng.choice(["Bagworm census", "LAPORAN SENSUS ULAT KANTONG"])], []] if rng.random() < 0.4 else []
    if layout.shape == "form":
        rows = []
    labels = ["block", "date", "row", "palm", "frond", "species"]
    unused = {"dates": ["date"], "palms": ["palm", "frond"], "species": ["species"], "fronds": ["frond"]}
    unused = unused.get(layout.shape, []) + [
        name for name in ("row", "species") if not getattr(fronds[0], name)
    ]
    unused += ["frond"] if rng.random() < 0.5 else []
    unused += ["block", "date"] if layout.details_above else []
    labels = [name for name in labels if name not in unused]
    header, cells_of = _count_columns(fronds, layout)
    repeats_header = layout.details_above or rng.random() < 0.2
    has_notes = rng.random() < 0.3
    groups = groupby(fronds, lambda each: (each.block, each.day))
    if layout.shape == "dates":
        groups = groupby(sorted(fronds, key=lambda each: each.block), lambda each: (each.block, ""))
    for number, ((block, day), group) in enumerate(groups):
        if layout.details_above:
            rows += _details(block, _dated(day, layout), layout)
        if not number or repeats_header:
            rows += _header(labels, header, layout, len(rows), has_notes)
        body = _body(list(group), labels, cells_of, layout)
        counts = [row[len(labels) :] for row in body]
        for index, row in enumerate(body):
            for name in ("block", "date"):
                if index and layout.first_row_only and name in labels:
                    row[labels.index(name)] = ""
            rows.append([*row, rng.choice(["", "", "32°C", "hujan"])] if has_notes else row)
        if layout.totals and len(body) > 1:
            sums = [
                sum(cell for cell in column if isinstance(cell, int)) for column in zip(*counts, strict=True)
            ]
            total = [""] * len(labels) + [
                round(each / len(body), 1) if layout.totals == "Average" else each for each in sums
            ]
            total[rng.randrange(len(labels))] = layout.totals
            rows.append(total)
    return rows


def _details(block, day, layout):
    names = layout.headings["block"], layout.headings["date"]
    if layout.rng.random() < 0.5:
        return [[], [f"{names[0]}:", block], [f"{names[1]}:", day], []]
    return [[], [f"{names[0]}: {block}", "", f"{names[1]}: {day}"]]


def _header(labels, header, layout, top, has_notes):
    names = [layout.headings[name] for name in labels]
    notes = [layout.headings["notes"]] if has_notes else []
    if layout.shape == "form":
        return [[*(f"site/{name}" for name in names), *header, *notes]]
    if layout.shape != "stacked stages":
        return [[*names, *header, *notes]]
    if layout.rng.random() < 0.5:
        layout.merges += [(top, len(names), top, len(names) + len(header) - 1)]
        layout.merges += [(top, column, top + 1, column) for column in range(len(names))]
    return [
        [*names, layout.headings["larvae"], *[""] * (len(header) - 1), *notes],
        [*[""] * len(names), *header],
    ]


def _count_columns(fronds, layout):
    """Return the headings of the counts, and a function from the fronds of one row to its rows of cells."""
    rng, larvae = layout.rng, layout.headings["larvae"]

    def staged(count):
        if not isinstance(count, int) or count == 999:
            return [count] + [""] * (len(layout.stages) - 1)
        cuts = sorted(random.Random(count).randint(0, count) for _ in layout.stages[1:])
        return np.diff([0, *cuts, count]).tolist()

    if layout.shape in ("dates", "palms", "species"):
        name = {"dates": "day", "palms": "palm", "species": "species"}[layout.shape]
        values = list(dict.fromkeys(getattr(each, name) for each in fronds))
        if name == "palm":
            values.sort()
        prefix = rng.choice(["Palm ", "P", "Pokok "]) if name == "palm" else ""
        header = [_dated(value, layout) if name == "day" else f"{prefix}{value}" for value in values]
        return header, lambda row: [
            [{getattr(f, name): f.larvae for f in row}.get(value, "") for value in values]
        ]
    if layout.shape in ("stages", "stacked stages"):
        return layout.stages, lambda row: [staged(row[0].larvae)]
    if layout.shape == "traits":
        return ["trait", "value"], lambda row: [[larvae, row[0].larvae], ["dead", 2], ["pupae", 0]]
    if layout.shape == "form":
        return [f"tally/{larvae}", "ReviewState"], lambda row: [[row[0].larvae, "approved"]]
    if layout.shape == "fronds":
        return ["No. of fronds", larvae], lambda row: [[1, row[0].larvae]]
    return [larvae], lambda row: [[row[0].larvae]]


def _body(fronds, labels, cells_of, layout):
    def label_cells(each):
        values = vars(each) | {"date": _dated(each.day, layout), "frond": 17}
        return [values[name] for name in labels]

    if layout.shape not in ("dates", "palms", "species"):
        return [[*label_cells(each), *cells] for each in fronds for cells in cells_of([each])]
    rows = {}
    for each in fronds:
        rows.setdefault(tuple(label_cells(each)), []).append(each)
    return [[*cells, *cells_of(row)[0]] for cells, row in rows.items()]


def _dated(day, layout):
    return day.strftime(layout.date_style) if isinstance(day, date) and layout.date_style else day


def _write_workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d mmm yyyy", "in_memory": True}) as book:
        for rows, merges in sheets:
            sheet = book.add_worksheet()
            for merge in merges:
                sheet.merge_range(*merge, "")
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if cell != "":
                        sheet.write(number, column, cell)
    return path
