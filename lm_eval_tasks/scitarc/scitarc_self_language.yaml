# Written by generate.py. Change that, not this.
include: _template_yaml
task: scitarc_self_language
dataset_kwargs:
  benchmark: scitarc
  plan: self
  execution: language
