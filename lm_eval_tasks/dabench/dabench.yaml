# Written by generate.py. Change that, not this.
include: _template_yaml
task: dabench
dataset_kwargs:
  benchmark: dabench
