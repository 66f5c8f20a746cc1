"""The report's pages. They need no network, no server and no script."""
