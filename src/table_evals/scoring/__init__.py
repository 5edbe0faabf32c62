"""The `paper` and `corrected` rules, and statistics. Pure, and imports nothing else of table_evals."""
