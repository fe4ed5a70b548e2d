"""Moving data between workspaces: bundles, and pushes to and pulls from a server."""
