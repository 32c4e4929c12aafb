"""The logic: records and state in, records and changed state out. No Kafka, network, clock or writing to disk."""
