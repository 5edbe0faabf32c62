# Written by generate.py. Change that, not this.
include: _template_yaml
task: scitarc_none_code
dataset_kwargs:
  benchmark: scitarc
  plan: none
  execution: code
unsafe_code: true
