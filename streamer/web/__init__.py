"""The HTTP server of every worker."""
