"""Users' own extraction rules: data that is checked, run on the real tree, and watched."""
