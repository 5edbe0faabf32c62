# Written by generate.py. Change that, not this.
group: tablebench
task:
- tablebench_dp
- tablebench_tcot
- tablebench_scot
- tablebench_pot
metadata:
  version: 1
