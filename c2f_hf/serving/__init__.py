"""The HTTP server: OpenAI's chat completions, and the parser's own results."""
