# Written by generate.py. Change that, not this.
include: _template_yaml
task: tablebench_dp
dataset_kwargs:
  benchmark: tablebench
  prompt: DP
unsafe_code: true
