# Written by generate.py. Change that, not this.
include: _template_yaml
task: hctqa_obfuscated_md
dataset_kwargs:
  benchmark: hctqa
  subset: obfuscated
  format: md
