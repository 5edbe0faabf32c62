"""TAT-QA: questions on a financial report's table and paragraphs."""
