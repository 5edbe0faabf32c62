# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_json_8k
dataset_kwargs:
  benchmark: longtablebench
  format: json
  length: 8k
