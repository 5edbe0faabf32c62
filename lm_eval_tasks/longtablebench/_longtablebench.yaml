# Written by generate.py. Change that, not this.
group: longtablebench
task:
- longtablebench_8k
- longtablebench_32k
- longtablebench_128k
aggregate_metric_list:
- metric: f1
  weight_by_size: false
- metric: f1_corrected
  weight_by_size: false
- metric: answered
  weight_by_size: false
- metric: unmarked
  weight_by_size: false
- metric: truncated
  weight_by_size: false
- metric: too_long
  weight_by_size: false
- metric: unfinished
  weight_by_size: false
- metric: failed
  weight_by_size: false
- metric: refused
  weight_by_size: false
- metric: reply_cut
  weight_by_size: false
metadata:
  version: 6
