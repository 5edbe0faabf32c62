# Written by generate.py. Change that, not this.
group: scitarc
task:
- scitarc_none_language
- scitarc_none_code
- scitarc_self_language
- scitarc_self_code
- scitarc_gold_language
- scitarc_gold_code
metadata:
  version: 5
