"""Numbers, dates and categories as vectors."""
