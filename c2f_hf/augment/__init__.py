"""Pairs that are made up, to show what a few real ones seldom do."""
