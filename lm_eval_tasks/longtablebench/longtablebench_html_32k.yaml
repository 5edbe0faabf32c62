# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_html_32k
dataset_kwargs:
  benchmark: longtablebench
  format: html
  length: 32k
