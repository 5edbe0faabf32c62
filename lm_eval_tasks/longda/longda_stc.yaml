# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_stc
dataset_kwargs:
  benchmark: longda
  survey: stc
unsafe_code: true
