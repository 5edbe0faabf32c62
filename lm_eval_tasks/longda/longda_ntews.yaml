# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_ntews
dataset_kwargs:
  benchmark: longda
  survey: ntews
unsafe_code: true
