# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_gss
dataset_kwargs:
  benchmark: longda
  survey: gss
unsafe_code: true
