"""Learners (matrix in, prediction out) and their versioned storage."""
