"""The Kafka shell. `step.py` says how to add to the worker; `client.py` is for other commands."""
