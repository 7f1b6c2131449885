"""The one way from an input to its results. The commands and the page only call it."""
