"""The built-in suites. Each has a folder of YAML data, prompt files and the code that reads them.

`catalog` turns a suite into tasks, and `grading` grades those whose answers are not pass or fail.
"""
