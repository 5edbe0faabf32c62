# Written by generate.py. Change that, not this.
include: _template_yaml
task: longda_cps_asec
dataset_kwargs:
  benchmark: longda
  survey: cps_asec
unsafe_code: true
