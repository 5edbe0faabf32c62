"""The table type, its readers and its renderings. Imports nothing else of table_evals."""
