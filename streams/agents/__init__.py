"""The app's agents, one a file. `../app.py` shows how they connect, and `../kafka/step.py` how to add one."""
