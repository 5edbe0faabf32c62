"""HCT-QA: one question about one human-centric table, as text or as an image."""
