"""LongTableBench: a question or a dialogue about long tables, in one of seven formats."""
