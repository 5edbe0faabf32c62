# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_md_128k
dataset_kwargs:
  benchmark: longtablebench
  format: md
  length: 128k
