# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_latex_128k
dataset_kwargs:
  benchmark: longtablebench
  format: latex
  length: 128k
