# Written by generate.py. Change that, not this.
include: _template_yaml
task: table_evals_hct
dataset_kwargs:
  benchmark: question_set
  kind: hct
