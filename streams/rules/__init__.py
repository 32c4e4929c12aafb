"""Users' rules: drafting and trying them, and where they are kept: files, a state folder, or a compacted topic."""
