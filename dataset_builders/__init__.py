"""One builder per benchmark: upstream's files in, a `Corpus` and its card out."""
