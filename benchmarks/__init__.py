"""The measurements behind docs/performance.md. Each module has a `measure()`."""
