"""One builder per benchmark: upstream's files in, and typed questions, datasets and their card out.

A builder's `load` gives a `Corpus`, in which each table is stored once. Its `rows` gives the dataset of
`load_dataset`, and its `build` what `table-evals build` writes. Its card is `cards/<name>.md`.
"""
