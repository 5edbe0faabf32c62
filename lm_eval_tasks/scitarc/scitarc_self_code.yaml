# Written by generate.py. Change that, not this.
include: _template_yaml
task: scitarc_self_code
dataset_kwargs:
  benchmark: scitarc
  plan: self
  execution: code
unsafe_code: true
