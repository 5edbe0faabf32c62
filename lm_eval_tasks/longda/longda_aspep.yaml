# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_aspep
dataset_kwargs:
  benchmark: longda
  survey: aspep
unsafe_code: true
