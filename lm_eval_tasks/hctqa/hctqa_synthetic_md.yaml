# Written by generate.py. Change that, not this.
include: _template_yaml
task: hctqa_synthetic_md
dataset_kwargs:
  benchmark: hctqa
  subset: synthetic
  format: md
