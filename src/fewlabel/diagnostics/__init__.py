"""How far to trust a result: plain functions of arrays."""
