# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda
dataset_kwargs:
  benchmark: longda
unsafe_code: true
