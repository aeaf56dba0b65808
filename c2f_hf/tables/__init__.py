"""Questions to tables: their cells, the words that refer to them, and decoding within a schema."""
