"""Speed beside peers, on simulated data unless a benchmark says otherwise. Run `python -m benchmarks`."""
