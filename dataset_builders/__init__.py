"""One builder per benchmark: upstream's files in, datasets and their card out.

Each module has:

- `CONFIGS`, the names that `load_dataset` takes, the default first;
- `load(config, ...)`, a `Corpus` for the tasks, with each table stored once;
- `dataset(config, split, ...)`, a `datasets.Dataset` with the tables included;
- `task(config, ...)`, the spec and the options of the task that asks those questions;
- `build(configs)`, what `table-evals build` writes: a `Built`. Its card is `cards/<name>.md`.
"""
