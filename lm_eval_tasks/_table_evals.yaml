# Written by generate.py. Change that, not this.
group: table_evals
task:
- hctqa_real
- longtablebench
- scitarc_none_language
- longda
metadata:
  version: 1
