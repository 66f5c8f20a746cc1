"""The `houseguest` command: one module for each command or group."""
