# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_nhanes
dataset_kwargs:
  benchmark: longda
  survey: nhanes
unsafe_code: true
