# Written by generate.py. Change that, not this.
include: _template_yaml
task: longtablebench_xml_32k
dataset_kwargs:
  benchmark: longtablebench
  format: xml
  length: 32k
