"""The I/O: Kafka, files, stores, pages and the command line."""
