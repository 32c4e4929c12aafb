"""The input and output of `train` and `evaluate`: labelled mail, and plots."""
