"""One reader for each tool.

A reader has `PLACES` (globs for where a project keeps its folder), `MARKS` (globs, of which one must match
inside that folder) and `read(harvest, folder)`. Where a project can choose the folder, `configured(harvest)`
gives more places.
"""
