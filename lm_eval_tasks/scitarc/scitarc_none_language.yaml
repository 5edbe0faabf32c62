# Written by generate.py. Change that, not this.
include: _template_yaml
task: scitarc_none_language
dataset_kwargs:
  benchmark: scitarc
  plan: none
  execution: language
