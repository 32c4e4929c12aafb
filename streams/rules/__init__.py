"""Users' rules: reading their files, drafting them, and trying them on mail. The backends keep those in force."""
