"""What the Faust app and the commands need of Kafka.

The app: `faust_app.py` starts and stops it, `group.py` is its consumer, `batches.py` the channel of our agents,
`partition_tasks.py` runs their steps (`step.py`), and `table.py` holds their state.
Commands start from `client.py`. Both reach the cluster through `cluster.py`, whose clients `compat.py` mends.
"""
