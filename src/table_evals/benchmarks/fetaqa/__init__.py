"""FeTaQA: questions that are answered by a sentence."""
