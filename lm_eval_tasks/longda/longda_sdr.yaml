# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_sdr
dataset_kwargs:
  benchmark: longda
  survey: sdr
unsafe_code: true
