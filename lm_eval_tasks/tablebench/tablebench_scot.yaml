# Written by generate.py. Change that, not this.
include: _template_yaml
task: tablebench_scot
dataset_kwargs:
  benchmark: tablebench
  prompt: SCoT
unsafe_code: true
