# Fails a pull request that makes your model's answers worse. Copy it to .github/workflows/tables.yml.
#
# It needs your question set in evals/questions, the secret OPENAI_API_KEY, and a baseline in evals/baseline. Make that
# with the `run` command below, with no --against and with --out evals/baseline, and commit it without its report.html.
# That report holds the table rows that the prompts showed, and so does the one that a failed job uploads.
# If the questions are on a database, add --method sql to both commands.
# --against stops once the difference is decided. Leave it out to ask every question, as for a small set.
name: tables
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -r evals/requirements.txt # which names table-evals, with its extra `api`
      - name: Ask until the difference is decided
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >-
          table-evals run --tasks table_evals_custom --data evals/questions --against evals/baseline --out runs/change
          --model openai-chat-completions --model-args model=gpt-4o-mini
      - name: Fail on a regression
        run: table-evals compare evals/baseline runs/change --fail-on-regression --max-drop 0.02 --summary "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: report
          path: runs/change/report.html
