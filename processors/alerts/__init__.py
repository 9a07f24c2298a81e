"""Alert rules: what forecasts and reports say of each, and the episodes that follow."""
