"""Pretrained models: their files, their layers, and the cache of their vectors."""
