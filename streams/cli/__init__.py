"""The command line: one module for each command, with its flags and what it prints.

`--help` and `--config` import these modules for their flags. So a command imports the stages, numpy, aiokafka or rich
inside its function, and leaves longer work to `../jobs/`. A test holds them to it.
"""
