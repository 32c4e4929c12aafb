"""Runs the stages without Kafka: mail comes from files, and the state is kept in SQLite."""
