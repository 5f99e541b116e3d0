-- Paths inside the workspace are stored relative to it, so that its folder can be moved.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    card TEXT NOT NULL,  -- its model.json
    folder TEXT,  -- the workspace's own copy, once it is imported
    UNIQUE (digest, name)
);

CREATE TABLE calibrations (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    setup TEXT NOT NULL,  -- JSON: camera, shape and time
    valid_hours REAL NOT NULL,
    exposure_ms REAL,
    any_rows INTEGER NOT NULL,
    mm_per_px REAL,
    white TEXT NOT NULL,  -- JSON list of files
    dark TEXT NOT NULL,
    panel TEXT NOT NULL,  -- JSON: reflectances and wavelengths
    withdrawn INTEGER NOT NULL DEFAULT 0
);

-- A shot is its content, wherever its files lie.
CREATE TABLE shots (
    id INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    setup TEXT NOT NULL,
    rows INTEGER NOT NULL,
    columns INTEGER NOT NULL,
    simulated INTEGER NOT NULL,
    photo INTEGER NOT NULL,
    job TEXT NOT NULL,  -- a digest of all that decided its newest result
    sample TEXT NOT NULL DEFAULT '{}',  -- JSON: estate, block, palm, frond, date, operator
    tray TEXT NOT NULL,  -- shared by the retakes and bursts of one tray
    counted INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX shots_by_tray ON shots (tray);
CREATE INDEX shots_by_sample ON shots (json_extract(sample, '$.block'), json_extract(sample, '$.date'));

-- Every file that was tried. The listed ones, in this order, are the rows of shots.csv.
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,  -- without folder or suffix, in lower case
    signature TEXT NOT NULL,  -- of its files' sizes and times when it gave its shot
    shot_id INTEGER REFERENCES shots,
    failure TEXT NOT NULL,  -- with a shot: why the file could not be scored after it changed
    listed INTEGER NOT NULL,  -- each shot is listed under one of its copies
    revision INTEGER NOT NULL  -- rises whenever its rows in the tables change
);
CREATE INDEX files_by_shot ON files (shot_id);
CREATE INDEX files_by_name ON files (name);
CREATE INDEX files_by_revision ON files (revision);
CREATE UNIQUE INDEX one_listing_per_shot ON files (shot_id) WHERE listed;

-- One per shot and model. A shot's newest is the one that counts.
CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shot_id INTEGER NOT NULL REFERENCES shots,
    model_id INTEGER NOT NULL REFERENCES models,
    scale TEXT,  -- JSON: mm per pixel, source and homography
    reference_files TEXT NOT NULL,
    settings TEXT NOT NULL,  -- JSON
    scored_at TEXT NOT NULL,
    product_version TEXT NOT NULL,
    flags TEXT NOT NULL,  -- separated by spaces
    message TEXT NOT NULL,
    UNIQUE (shot_id, model_id)
);
CREATE INDEX results_by_model ON results (model_id);

CREATE TABLE larvae (
    result_id INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    number INTEGER NOT NULL,
    x_px REAL NOT NULL,
    y_px REAL NOT NULL,
    length_px REAL NOT NULL,
    width_px REAL NOT NULL,
    area_px REAL NOT NULL,
    length_mm REAL,
    kind TEXT NOT NULL,
    count INTEGER NOT NULL,
    flags TEXT NOT NULL,
    outline BLOB NOT NULL,  -- x, y, x, y ... as little-endian int32
    predicted TEXT NOT NULL,
    confidence REAL,
    probabilities BLOB NOT NULL,  -- little-endian float64, in the order of the model's classes
    PRIMARY KEY (result_id, number)
) WITHOUT ROWID;

-- A frond with no larvae gives no shot, but counts in a census.
CREATE TABLE empty_fronds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sample TEXT NOT NULL,
    simulated INTEGER NOT NULL,  -- recorded while practising on the simulator
    recorded_at TEXT NOT NULL,
    withdrawn INTEGER NOT NULL DEFAULT 0
);

-- What people did. Rows are never deleted, and scoring never touches them.
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shot_id INTEGER NOT NULL REFERENCES shots,
    summary TEXT NOT NULL,
    label TEXT NOT NULL,
    edits TEXT NOT NULL,  -- JSON, anchored to outlines in the shot
    made_by TEXT NOT NULL,
    made_at TEXT NOT NULL,
    undone_by TEXT,
    undone_at TEXT
);
CREATE INDEX corrections_by_shot ON corrections (shot_id);
CREATE INDEX corrections_by_label ON corrections (label) WHERE undone_at IS NULL;
