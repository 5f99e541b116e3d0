CREATE TABLE finders (
    identity TEXT PRIMARY KEY,
    card TEXT NOT NULL,  -- its finder.json
    folder TEXT  -- the workspace's own copy, once it is imported
);
-- The finder's identity. Empty for results of the first release.
ALTER TABLE results ADD COLUMN finder TEXT NOT NULL DEFAULT '';

-- A JSON list of the names that the signature covers.
ALTER TABLE files ADD COLUMN members TEXT;
-- Of its own content. A rotated or recompressed photo's differs from its shot's.
ALTER TABLE files ADD COLUMN fingerprint TEXT;
-- Set on a row that stands for a file which has since been overwritten with another shot.
ALTER TABLE files ADD COLUMN former_path TEXT;
UPDATE files SET former_path = substr(path, 1, instr(path, ' (overwritten, ') - 1)
WHERE path LIKE '% (overwritten, ' || id || ')';
CREATE INDEX files_by_former_path ON files (former_path) WHERE former_path IS NOT NULL;

-- The details that a retake had before it took over those of the shot it replaces.
ALTER TABLE shots ADD COLUMN sample_before_retake TEXT;

-- JSON: the sample details and the position that the picture itself gave.
ALTER TABLE shots ADD COLUMN read_details TEXT NOT NULL DEFAULT '{}';
-- The details that count: each as a person entered it in `sample`, else as it was read.
ALTER TABLE shots ADD COLUMN details TEXT GENERATED ALWAYS AS (json_object(
    'estate', coalesce(nullif(json_extract(sample, '$.estate'), ''), json_extract(read_details, '$.estate'), ''),
    'block', coalesce(nullif(json_extract(sample, '$.block'), ''), json_extract(read_details, '$.block'), ''),
    'row', coalesce(nullif(json_extract(sample, '$.row'), ''), json_extract(read_details, '$.row'), ''),
    'palm', coalesce(nullif(json_extract(sample, '$.palm'), ''), json_extract(read_details, '$.palm'), ''),
    'frond', coalesce(nullif(json_extract(sample, '$.frond'), ''), json_extract(read_details, '$.frond'), ''),
    'date', coalesce(nullif(json_extract(sample, '$.date'), ''), json_extract(read_details, '$.date'), ''),
    'operator', coalesce(nullif(json_extract(sample, '$.operator'), ''), json_extract(read_details, '$.operator'), '')
));
DROP INDEX shots_by_sample;
CREATE INDEX shots_by_block ON shots (json_extract(details, '$.block'));

-- JSON: anything else that a person says of a shot, such as its diet or replicate.
ALTER TABLE shots ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
CREATE INDEX shots_with_metadata ON shots (metadata) WHERE metadata != '{}';

-- A count made by hand gives no shot either.
ALTER TABLE empty_fronds ADD COLUMN larvae INTEGER NOT NULL DEFAULT 0;

-- JSON: the centres of the larvae that the person saw nearby, which tell two joined larvae from one.
ALTER TABLE corrections ADD COLUMN seen TEXT NOT NULL DEFAULT '[]';
UPDATE corrections SET seen = (
    SELECT json_group_array(json_array(x_px, y_px)) FROM larvae
    WHERE kind = 'larva' AND result_id = (SELECT max(id) FROM results WHERE shot_id = corrections.shot_id)
);

-- What a photo looks like, so that a rotated or recompressed copy is known.
CREATE TABLE thumbnails (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shot_id INTEGER NOT NULL UNIQUE REFERENCES shots,
    file_bytes INTEGER NOT NULL,
    pattern BLOB NOT NULL,  -- little-endian float32
    pixels BLOB NOT NULL  -- 64 by 64, little-endian uint16
);

-- Which shot a census took for a frond that a register names by a file, since names are used again.
CREATE TABLE register_shots (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    frond TEXT NOT NULL,
    shot_id INTEGER NOT NULL REFERENCES shots,
    UNIQUE (shot_id, path, frond)
);

-- For each table, the sum of the checksums of the rows that people entered.
CREATE TABLE checksums (
    name TEXT PRIMARY KEY,
    total INTEGER NOT NULL
);
