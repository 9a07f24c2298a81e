"""Alerts: raising them in the worker, and delivering them."""
