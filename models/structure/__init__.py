"""Reads the structure of a mail's body: its text leaves, their XPaths, and the signatures used for clustering.

`tree.py` defines the result for HTML, `skeletons.py` gets the same result faster, and `lines.py` handles plain text.
The README cites "the clustering paper".
"""
