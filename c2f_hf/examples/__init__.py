"""Pairs on their way to training: checked, aligned with their schemas, and held out."""
