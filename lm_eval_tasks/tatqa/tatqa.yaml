# Written by generate.py. Change that, not this.
include: _template_yaml
task: tatqa
dataset_kwargs:
  benchmark: tatqa
