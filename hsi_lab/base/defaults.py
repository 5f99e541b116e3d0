"""Default names of a workspace's folders and files. It imports nothing, so commands start quickly."""

WORKSPACE_FOLDER = "hsi-workspace"
DATABASE_FILE = "workspace.sqlite"
BACKUPS_FOLDER = "backups"
TABLE_FILES = ("larvae.csv", "shots.csv")
CAPTURES_FOLDER = "captures"
ESTATE_FILE = "estate-blocks.geojson"
"""In a workspace: the blocks and boundaries that it was given."""
