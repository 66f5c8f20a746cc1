"""The files that `houseguest init` writes."""
