# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_csv_128k
dataset_kwargs:
  benchmark: longtablebench
  format: csv
  length: 128k
