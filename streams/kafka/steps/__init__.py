"""The worker's steps, one a file. `../plan.py` lists them."""
