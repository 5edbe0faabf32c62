# Written by generate.py. Change that, not this.
group: hctqa
task:
- hctqa_real
- hctqa_synthetic_csv
metadata:
  version: 5
