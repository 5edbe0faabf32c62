# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_nscg
dataset_kwargs:
  benchmark: longda
  survey: nscg
unsafe_code: true
