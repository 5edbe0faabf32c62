# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_sql_128k
dataset_kwargs:
  benchmark: longtablebench
  format: sql
  length: 128k
