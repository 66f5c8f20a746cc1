"""Turns a stored attempt and its evidence into a verdict.

`program` applies the checks that need no model. `judge` adds the model judge for the rest, and
`again` does so over a stored edition. Nothing here opens a browser.
"""
