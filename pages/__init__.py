"""One short file per screen. Each selects, calls the workspace, and draws."""
