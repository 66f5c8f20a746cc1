"""Two editions side by side, on the sites and unchanged tasks that they share."""
