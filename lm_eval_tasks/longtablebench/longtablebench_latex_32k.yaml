# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_latex_32k
dataset_kwargs:
  benchmark: longtablebench
  format: latex
  length: 32k
