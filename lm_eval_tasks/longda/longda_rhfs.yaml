# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_rhfs
dataset_kwargs:
  benchmark: longda
  survey: rhfs
unsafe_code: true
