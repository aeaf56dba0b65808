"""Metrics for a parser's outputs."""
