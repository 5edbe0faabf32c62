# Written by generate.py. Change that, not this.
include: _template_yaml
task: table_evals_custom
dataset_kwargs:
  benchmark: question_set
  kind: custom
