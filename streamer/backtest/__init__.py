"""Replaying an archive through the forecaster, and scoring what comes out."""
