"""The files and pictures of `train` and `evaluate`."""
