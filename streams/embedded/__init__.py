"""The stages over files, with SQLite for state and no broker."""
