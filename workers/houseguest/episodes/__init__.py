"""One episode from start to stored attempt, on one node."""
