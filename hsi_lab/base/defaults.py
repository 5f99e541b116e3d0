"""What the commands, the API and `doctor` agree on. It imports nothing, so commands start quickly."""

WORKSPACE_FOLDER = "hsi-workspace"
DATABASE_FILE = "workspace.sqlite"
BACKUPS_FOLDER = "backups"
