# Written by generate.py. Change that, not this.
include: _template_yaml
task: tablebench_pot
dataset_kwargs:
  benchmark: tablebench
  prompt: PoT
unsafe_code: true
