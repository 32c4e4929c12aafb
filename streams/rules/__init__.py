"""Where users' rules are kept: files, a state folder, or a compacted topic."""
