# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_nsduh
dataset_kwargs:
  benchmark: longda
  survey: nsduh
unsafe_code: true
