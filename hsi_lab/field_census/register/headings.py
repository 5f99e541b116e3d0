"""The register's columns, by the headings that staff give them."""

import re
from functools import cache

from hsi_lab.documents.sheets import heading_key

STAGE_COLUMNS = tuple(f"S{number}" for number in range(1, 8))
HEADINGS = {
    # The first three are the template's: English, Malay and Indonesian.
    "estate": "estate, ladang, kebun, estet, plantation, perkebunan",
    "block": "block, blok, blok",
    "date": "date, tarikh, tanggal, tgl, census date, tarikh bancian, tarikh banci, tanggal sensus",
    "palm": "palm, pokok, pohon, tree, pkk",
    "frond": "frond, pelepah, pelepah",
    "shot": "shot, imej, gambar, file, cube, image, photo, fail, berkas, foto, citra, rakaman",
    "larvae": "larvae, ulat hidup, ulat hidup, larva, live, alive, live larvae, larvae live, larvae alive, "
    "count, larva hidup, hidup, ulat, ulat bungkus, ulat kantong, ulat kantung",
    **{name: f"{name}, {name}, {name}, L{name[1]}, instar {name[1]}" for name in STAGE_COLUMNS},
    "dead": "dead, ulat mati, ulat mati, mati, larva mati, dead larvae, larvae dead",
    "pupae": "pupae, pupa, pupa, kepompong",
    "round": "round, pusingan, rotasi, putaran",
    "treated_on": "treated_on, tarikh rawatan, tanggal pengendalian, treated, treatment date, date treated, "
    "dirawat, dirawat pada, tanggal perlakuan, tanggal aplikasi, tgl aplikasi, tanggal perawatan",
    "control": "control, kawalan, kontrol",
    "life_checked": "life_checked, hidup disemak, hidup diperiksa",
    "latitude": "latitude, latitud, lintang, lat, garis lintang",
    "longitude": "longitude, longitud, bujur, lon, long, lng, garis bujur",
    "division": "division, bahagian, afdeling, divisi, afd",
    "simulated": "simulated, simulasi, simulasi",
    "notes": "notes, catatan, keterangan, remarks, comments, operator, petugas, pembanci, no, bil",
}
COUNT_COLUMNS = ("larvae", *STAGE_COLUMNS, "dead", "pupae")
TEMPLATE_COLUMNS = tuple(name for name in HEADINGS if name not in ("division", "simulated"))

_FILLERS = {"no", "nombor", "nomor", "number", "id", "kode", "kod", "nama", "name"}
_COUNT_FILLERS = {
    "of",
    "bil",
    "bilangan",
    "jumlah",
    "jml",
    "total",
    "ekor",
    "count",
    "per",
    "frond",
    "pelepah",
}
_COLUMN_OF = {
    heading_key(heading): name for name, headings in HEADINGS.items() for heading in headings.split(",")
}


@cache
def column_of(heading: str) -> str | None:
    """Also for ``No. Blok``, ``Jumlah ulat``, ``Date (dd/mm/yyyy)`` and ``Blok / Block``."""
    if name := _COLUMN_OF.get(heading_key(heading)):
        return name
    if (name := _without(heading, _FILLERS | _COUNT_FILLERS)) in COUNT_COLUMNS:
        return name
    names = {_without(part, _FILLERS) for part in re.sub(r"\(.*\)", "", heading).split("/")}
    name = names.pop() if len(names) == 1 else None
    # Brackets can change what a count means, as in "Larvae (parasitised)".
    return None if name in COUNT_COLUMNS and "(" in heading else name


def _without(heading: str, fillers: set[str]) -> str | None:
    words = re.findall(r"[^\W_]+", heading.casefold())
    return _COLUMN_OF.get("".join(word for word in words if word not in fillers))
