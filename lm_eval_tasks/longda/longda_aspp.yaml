# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_aspp
dataset_kwargs:
  benchmark: longda
  survey: aspp
unsafe_code: true
