# Written by generate.py. Change that, not this.
group: longtablebench_xml
task:
- longtablebench_xml_8k
- longtablebench_xml_32k
- longtablebench_xml_128k
aggregate_metric_list:
- metric: f1
  weight_by_size: true
- metric: f1_corrected
  weight_by_size: true
- metric: answered
  weight_by_size: true
- metric: unmarked
  weight_by_size: true
- metric: truncated
  weight_by_size: true
- metric: too_long
  weight_by_size: true
- metric: unfinished
  weight_by_size: true
- metric: failed
  weight_by_size: true
- metric: refused
  weight_by_size: true
- metric: reply_cut
  weight_by_size: true
metadata:
  version: 6
