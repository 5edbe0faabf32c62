# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_csv_32k
dataset_kwargs:
  benchmark: longtablebench
  format: csv
  length: 32k
