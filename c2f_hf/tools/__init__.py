"""Tools as a kind of schema: JSON Schema in, calls out. No torch."""
