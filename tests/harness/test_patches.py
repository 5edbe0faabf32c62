"""What a quiet run changes in lm-eval."""

from table_evals.harness import patches


def test_a_quiet_run_records_the_commit_that_lm_eval_reads_without_git(tmp_path, monkeypatch):
    from lm_eval import evaluator

    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "HEAD").write_text("ref: main\n", encoding="utf-8")
    (tmp_path / ".git" / "main").write_text("abc123\n", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with patches.quietly():
        assert evaluator.get_git_commit_hash() == "abc123"
