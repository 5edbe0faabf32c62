# Written by generate.py. Change that, not this.
include: _template_yaml
task: scitarc_gold_code
dataset_kwargs:
  benchmark: scitarc
  plan: gold
  execution: code
unsafe_code: true
