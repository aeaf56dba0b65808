"""Pages for people: the explanation of a parse, the error report, and the demo."""
