"""CSV and its relatives: tab-separated text, and text with other separators."""
