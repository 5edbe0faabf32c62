# Written by generate.py. Change that, not this.
include: _template_yaml
task: table_evals_long
dataset_kwargs:
  benchmark: question_set
  kind: long
