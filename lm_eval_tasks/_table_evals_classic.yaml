# Written by generate.py. Change that, not this.
group: table_evals_classic
task:
- fetaqa
- tabfact
- tatqa
- wikitq
metadata:
  version: 1
