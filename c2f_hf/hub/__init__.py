"""Loading checkpoints into torch, describing them in cards, and publishing them."""
