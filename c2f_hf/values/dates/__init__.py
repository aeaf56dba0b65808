"""Finding dates, times and durations in a request, and reading them as ISO 8601."""
