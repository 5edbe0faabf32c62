# Written by generate.py. Change that, not this.
include: _template_yaml
task: tabfact_small
dataset_kwargs:
  benchmark: tabfact
  split: small
