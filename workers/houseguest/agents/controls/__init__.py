"""The pointer, keyboard and address bar that our model agents share.

Every way of putting text into a page is here, and each asks the `Guard` first.
"""
