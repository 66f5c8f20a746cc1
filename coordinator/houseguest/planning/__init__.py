"""From an edition file to a frozen plan: admitting sites, taking edits, and forecasting."""
