# Written by generate.py. Change that, not this.
include: _template_yaml
task: hctqa_real
dataset_kwargs:
  benchmark: hctqa
  subset: real
