"""The core logic, as functions of records and state. It uses no Kafka, network or clock, and writes no file.

The caller, either the Kafka worker or the embedded runner in `streams`, does all input and output.
"""
