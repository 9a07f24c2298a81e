"""The log that carries the topics: Kafka, or Redis Streams."""
