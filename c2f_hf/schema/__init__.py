"""What all kinds of schema share: items, links, the constrained search, the ranker. No torch."""
