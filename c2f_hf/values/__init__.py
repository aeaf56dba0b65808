"""Numbers, dates, times and durations: some text in, a typed value out. No torch."""
