# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_html_8k
dataset_kwargs:
  benchmark: longtablebench
  format: html
  length: 8k
