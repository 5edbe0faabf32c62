# Written by table-evals 0.1.0. To repeat the run: table-evals run --config THIS_FILE --out NEW_FOLDER
config_version: 1
tasks:
- table_evals_custom
model: local-chat-completions
model_args:
  model: served
  base_url: http://127.0.0.1:38413/v1/chat/completions
  num_concurrent: 1
gen_kwargs:
  max_gen_toks: 256
options:
  label: base
  method: cot
  data: examples/bakery
signatures:
  table_evals_custom: task:table_evals_custom|version:7|data:af8f09a12384|prompts:ours-eb3e3248|format:md|method_prompts:ours-f96c9cb5|method:cot|rules:corrected|scorers:corrected=5|template:chat|window:unknown|generation:max_gen_toks=256,temperature=0|items:5-d816d38f
