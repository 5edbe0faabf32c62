"""WikiTableQuestions: questions with short answers."""
