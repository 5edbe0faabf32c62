# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_latex_8k
dataset_kwargs:
  benchmark: longtablebench
  format: latex
  length: 8k
