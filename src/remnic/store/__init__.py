"""Where memories are kept. All SQL lives here."""
