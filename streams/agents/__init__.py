"""The app's agents, one a file. `../app.py` shows how they connect, and `../kafka/step.py` how to add one."""

from .. import app as app  # it loads all agents in its own order, whichever of them was asked for
