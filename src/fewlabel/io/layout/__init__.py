"""Where in a grid of cells the table lies."""
