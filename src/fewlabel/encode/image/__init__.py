"""Images as vectors, or as pixels for a network."""
