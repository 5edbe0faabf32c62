# Written by generate.py. Change that, not this.
include: _template_yaml
task: wikitq
dataset_kwargs:
  benchmark: wikitq
