"""The forecasting logic, as functions and small classes over arrays. No I/O and no clock."""
