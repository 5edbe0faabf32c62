# Written by generate.py. Change that, not this.
group: table_evals_papers
task:
- aitqa
- fetaqa
- finqa
- hitab
- tabfact
- tatqa
- wikitq
- tablebench_tcot
metadata:
  version: 1
