"""Files and folders as cells, pixels and arrays, and back."""
