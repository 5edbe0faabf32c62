# Written by generate.py. Change that, not this.
include: _template_yaml
task: finqa
dataset_kwargs:
  benchmark: finqa
