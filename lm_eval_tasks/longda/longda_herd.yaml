# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_herd
dataset_kwargs:
  benchmark: longda
  survey: herd
unsafe_code: true
