"""Where the labels come from, and which item each belongs to."""
