"""LongDA: an agent answers a publication's queries from a survey's files."""
