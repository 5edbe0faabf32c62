# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_atus
dataset_kwargs:
  benchmark: longda
  survey: atus
unsafe_code: true
