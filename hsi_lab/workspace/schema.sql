-- Format version 1. Paths inside the workspace are relative, so that its folder can be moved.

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    card TEXT NOT NULL,  -- its model.json
    UNIQUE (digest, name)
);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE shots (
    id INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL,  -- where it was last seen
    replaced INTEGER NOT NULL DEFAULT 0,  -- another shot has since been scored at that path
    simulated INTEGER NOT NULL
);
CREATE UNIQUE INDEX shots_by_path ON shots (path) WHERE NOT replaced;

-- One per shot and model. A shot's newest is the one in the tables.
CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shot_id INTEGER NOT NULL REFERENCES shots,
    model_id INTEGER NOT NULL REFERENCES models,
    scored_at TEXT NOT NULL,
    product_version TEXT NOT NULL,
    mm_per_px REAL,
    scale_source TEXT NOT NULL,
    white TEXT,
    dark TEXT,
    message TEXT NOT NULL,
    UNIQUE (shot_id, model_id)
);

CREATE TABLE larvae (
    result_id INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    number INTEGER NOT NULL,
    x_px REAL NOT NULL,
    y_px REAL NOT NULL,
    length_px REAL NOT NULL,
    width_px REAL NOT NULL,
    area_px REAL NOT NULL,
    length_mm REAL,
    stage TEXT NOT NULL,
    confidence REAL,
    probabilities TEXT NOT NULL,  -- JSON, by class
    kind TEXT NOT NULL,
    count INTEGER NOT NULL,
    flags TEXT NOT NULL,  -- separated by spaces
    outline BLOB NOT NULL,  -- x, y, x, y ... as little-endian int32
    PRIMARY KEY (result_id, number)
);

-- Files that have never given a result.
CREATE TABLE failures (
    path TEXT PRIMARY KEY,
    message TEXT NOT NULL,
    failed_at TEXT NOT NULL
);

CREATE VIEW current_results AS
SELECT results.*, shots.path, shots.simulated, models.name AS model
FROM shots
JOIN results ON results.id = (SELECT max(id) FROM results WHERE shot_id = shots.id)
JOIN models ON models.id = results.model_id
WHERE NOT shots.replaced;
