"""Words, spans and vocabularies, and the `Codec` that turns text into arrays and back. No torch."""
