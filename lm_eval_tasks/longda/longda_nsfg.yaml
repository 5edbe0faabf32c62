# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_nsfg
dataset_kwargs:
  benchmark: longda
  survey: nsfg
unsafe_code: true
