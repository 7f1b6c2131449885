"""Any input as one `Dataset`: items, their schema, ids and labels."""
