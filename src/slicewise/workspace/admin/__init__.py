"""Looking after a workspace: tokens, deleting, backups and checks."""
