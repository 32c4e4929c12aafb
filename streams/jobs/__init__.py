"""The work behind a command, in a module of its name. Nothing here knows of flags or prints."""
