# Written by generate.py. Change that, not this.
include: _template_yaml
task: tablebench_tcot
dataset_kwargs:
  benchmark: tablebench
  prompt: TCoT
unsafe_code: true
