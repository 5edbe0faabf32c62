"""FinQA: calculations on a page of a financial report."""
