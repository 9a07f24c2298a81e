"""The worker: every one forecasts shards, and the one that holds the lease also leads."""
