"""Files as people save them: packed or not, in any usual encoding, as tables or documents.

Every reader here has limits on size and nesting, and fails with a message that names the place.
"""
