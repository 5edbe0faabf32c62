# Written by generate.py. Change that, not this.
include: _template_yaml
task: aitqa
dataset_kwargs:
  benchmark: aitqa
