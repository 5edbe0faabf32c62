# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_asfin
dataset_kwargs:
  benchmark: longda
  survey: asfin
unsafe_code: true
