"""SQL as a target language, plain or over a schema: dialects, quoting and joins. No torch."""
