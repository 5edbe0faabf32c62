# Written by generate.py. Change that, not this.
include: _template_yaml
task: hitab
dataset_kwargs:
  benchmark: hitab
  test: original
