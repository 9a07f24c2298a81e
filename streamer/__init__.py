"""All that touches the outside: commands, settings, the worker, Kafka, Redis, files, feeds and HTTP."""
