"""What a model is shown of a page: numbered parts of its text, or its accessibility tree.

Whatever is cut is announced, with the way to get the rest.
"""
