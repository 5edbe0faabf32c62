# Written by generate.py. Change that, not this.
include: _template_yaml
task: hitab_qualitycheck
dataset_kwargs:
  benchmark: hitab
  test: qualitycheck
