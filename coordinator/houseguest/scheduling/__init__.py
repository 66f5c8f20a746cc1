"""What runs next, and who may visit a site. Pure: no clock, no I/O and no Ray."""
