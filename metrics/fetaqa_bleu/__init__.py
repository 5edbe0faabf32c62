"""The `fetaqa_bleu` metric."""
