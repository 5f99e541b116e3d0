"""The words that registers use, in English, Malay and Indonesian, and in ODK's and KoboToolbox's exports."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HEADINGS = {
    # The first three are the template's: English, Malay and Indonesian.
    "estate": "estate, ladang, kebun, estet, plantation, perkebunan, farm",
    "division": "division, bahagian, afdeling, divisi, afd, div, afdelling, phase, fasa",
    "block": "block, blok, blok, blk, blocks, field block",
    "date": "date, tarikh, tanggal, tgl, census date, tarikh bancian, tarikh banci, tanggal sensus, "
    "tgl sensus, date of census, survey date, sampling date, sample date, visit date, count date, "
    "date counted, date sampled, date of survey, date of visit, observation date, inspection date, "
    "date time, tanggal pengamatan, tgl pengamatan, tarikh pemeriksaan, hari tanggal, obs date",
    "row": "row, baris, baris, line, barisan, jalur, lorong, planting row, palm row, brs",
    "palm": "palm, pokok, pohon, tree, pkk, plant, tanaman, phn",
    "frond": "frond, pelepah, pelepah, leaf, daun, plp, frond position",
    "tray": "tray, dulang, baki, nampan",
    "shot": "shot, imej, gambar, file, cube, image, photo, fail, berkas, foto, citra, rakaman, picture",
    "species": "species, spesies, spesies, pest, perosak, hama, jenis, jenis ulat, jenis hama, spesis, "
    "jenis perosak, pest species, pest type, bagworm species, species of bagworm, taxon, sp, spp, "
    "jenis updks",
    "round": "round, pusingan, rotasi, putaran, census round, rotation, ronde",
    "treated_on": "treated_on, tarikh rawatan, tanggal pengendalian, treated, treatment date, date treated, "
    "dirawat, dirawat pada, tanggal perlakuan, tanggal aplikasi, tgl aplikasi, tanggal perawatan, "
    "date of treatment, spray date, date sprayed, sprayed on, last treated, last treatment, last sprayed, "
    "tarikh semburan, tarikh sembur, tarikh dirawat, tgl pengendalian, tanggal semprot, application date",
    "control": "control, kawalan, kontrol, control block",
    "life_checked": "life_checked, hidup disemak, hidup diperiksa",
    "latitude": "latitude, latitud, lintang, lat, garis lintang",
    "longitude": "longitude, longitud, bujur, lon, long, lng, garis bujur",
    "simulated": "simulated, simulasi, simulasi",
    "fronds": "fronds, n fronds, sample size",
    "palms": "palms, trees",
    "share": "share, share examined, frond share, share of frond, share of frond examined, "
    "fraction examined, fraction of frond, part examined, examined share, percent examined, "
    "frond fraction, proportion examined, "
    "share of the frond examined, share of a frond examined, bahagian diperiksa, bagian diperiksa",
    "leaflets": "leaflets examined, leaflets counted, leaflets sampled, leaflets checked, leaflets, "
    "anak daun diperiksa, anak daun diamati",
    "all_leaflets": "leaflets total, total leaflets, leaflets on frond, leaflets per frond, jumlah anak daun",
    "stage": "stage, instar, stadium, stadia, peringkat, size, size class, saiz, ukuran, life stage, "
    "larval stage, larval instar, larva size, larval size",
    "state": "live dead, dead alive, hidup mati",
    "trait": "trait, variable, parameter, measure, measurement, attribute, indicator, metric, "
    "observation variable, peubah, variabel",
    "value": "value, nilai, observation value",
    "review": "review state, validation status, approval, approval status, review, review status",
    "day": "day, hari, dd",
    "month": "month, bulan, mm, bln",
    "year": "year, tahun, yyyy, thn",
    "key": "key, _index",
    "parent": "parent key, _parent_index",
    "notes": "notes, catatan, keterangan, remarks, comments, operator, petugas, pembanci, no, bil, note, "
    "remark, comment, ket, s/n, serial, no urut, id, recorder, recorded by, observer, enumerator, scout, "
    "person, checked by, counted by, mandor, mandore, supervisor, team, name, nama, time, masa, jam, unit, "
    "end, deviceid, instanceID, instanceName, SubmitterID, SubmitterName, AttachmentsPresent, Edits, "
    "AttachmentsExpected, FormVersion, uuid, submitted by, version, tags, username, rootUuid, accuracy, "
    "altitude, precision, parent table name, gps, geopoint, signature, week, minggu, paraf, pengamat",
}
"""Each field's headings. Those of counts are put together from the words below."""

FALLBACK_HEADINGS = {
    "block": "field, petak, plot, peringkat ladang, compartment, parcel, lot",
    "date": "today, timestamp, start, start time, submission date, submission time",
    "palm": "sample, sampel, point, titik, census point, titik sensus, ts, sample point",
}
"""These serve, in this order, where a table has no better column for the field."""

NAME_FILLERS = _words(
    "no nombor nomor number num nr id kode kod code nama name ke sample sampel contoh sampled tag which"
)
DAY = _words("date day when on tarikh tanggal tgl")
VISIT = _words(
    "of the census censused count counted survey surveyed sample sampled sampling visit visited observed "
    "observation inspected inspection collected collection assessed assessment monitoring scouting "
    "banci bancian dibanci sensus pengamatan pemeriksaan pemantauan lawatan"
)
"""With a word of `DAY`, these name the date of the count."""
COUNT_FILLERS = _words(
    "no nombor nomor number num n of bil bilangan ekor per on the in how many qty quantity found counted "
    "seen observed recorded tally frond pelepah palm pokok pohon tree instar instars stage stages size "
    "ukuran saiz stadia stadium sample sampel dan and field pada di yang are were"
)
LARVA = _words(
    "larvae larva larval larvas ulat bagworm bagworms caterpillar caterpillars bungkus kantong kantung "
    "count counts kiraan hitungan populasi population pests pest hama updks "
    "individuals insects"
)
VALUE = _words("value nilai result reading number n count quantity qty amount jumlah bilangan hasil")
PLACE = _words("zone zon zona sector sektor region wilayah rayon site company property")
"""Headings that may, or may not, tell apart blocks of one name."""
LIVE = _words("live alive living hidup")
DEAD = _words("dead mati")
PUPA = _words("pupa pupae pupas kepompong cocoon cocoons kokon")
TOTAL = _words("total totals jumlah jml jlh jmlh sum subtotal grand all")
MEAN = _words("mean means average averages avg ave purata rata rerata rataan density kepadatan")
QUANTITY = _words("of bil bilangan jumlah jml jlh total n count many banyak")
EXAMINED = _words("examined sampled checked counted cut inspected censused diperiksa diamati dibanci how per")
SHARE = _words("share fraction portion proportion part percent percentage pct peratus persen persentase")
FROND = _words("frond fronds pelepah leaves daun")
PALM = _words("palm palms pokok pohon tree trees pkk")
SIZES = {
    "small": _words("small kecil young muda early"),
    "medium": _words("medium sedang sederhana mid med"),
    "large": _words("large besar big old older mature tua late"),
    "unstaged": _words("unstaged unknown unsure undetermined"),
}
NO_COUNT = _words(
    "egg eggs telur empty kosong adult adults moth moths imago dewasa ngengat predator predators pemangsa "
    "parasitoid parasitoids damage kerosakan kerusakan defoliation temp temperature suhu rain rainfall hujan "
    "humidity weather cuaca ha hectare hectares hektar luas age umur planted planting tanam height tinggi "
    "length panjang score skor threshold ambang sph stand dose dosis product"
)
"""A heading with one of these words holds no count of live larvae."""

ZERO = _words("- – — − -- --- nil nill nihil none tiada kosong zero absent o")
NOT_GIVEN = _words("na n/a n.a. n.a nan null #n/a nd n.d. .") | {""}
DITTO_WORDS = _words("do idem sda sama same")
"""These may also be the names of places."""
DITTO = DITTO_WORDS | _words('" "" \'\' ” “ 〃 ,, do. -do- ditto s.d.a s.d.a.')
YES = _words("yes y ya true 1 x ✓ benar control kawalan kontrol untreated")
NO = _words("no n tidak tdk t bukan false 0 salah treated")
REJECTED = _words("rejected reject notapproved ditolak tolak void cancelled canceled batal deleted invalid")
QUERIED = _words("hasissues onhold flagged flaggedforremoval query queried")
ACCEPTED = _words("approved accepted received edited ok valid lulus diterima disetujui pending")
