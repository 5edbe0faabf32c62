# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_sserf
dataset_kwargs:
  benchmark: longda
  survey: sserf
unsafe_code: true
