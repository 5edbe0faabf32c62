# Written by generate.py. Change that, not this.
include: _template_yaml
task: scitarc_gold_language
dataset_kwargs:
  benchmark: scitarc
  plan: gold
  execution: language
