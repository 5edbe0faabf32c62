"""HiTab: questions on tables with nested headers."""
