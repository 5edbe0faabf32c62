# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_nhis
dataset_kwargs:
  benchmark: longda
  survey: nhis
unsafe_code: true
