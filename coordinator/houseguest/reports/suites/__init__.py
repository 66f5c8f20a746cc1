"""Each built-in suite's section of the report, and the research suite's run files."""
