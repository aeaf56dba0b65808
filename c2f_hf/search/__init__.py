"""Greedy and beam search over a `Network`, and the confidence of what they find. No torch."""
