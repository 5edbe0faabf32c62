# Written by generate.py. Change that, not this.
include: _template_yaml
task: fetaqa
dataset_kwargs:
  benchmark: fetaqa
