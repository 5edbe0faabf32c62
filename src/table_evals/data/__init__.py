"""Pinned downloads, checksums, safe unpacking, the cache, and readers of users' record files."""
