"""Scripts that run inside the sandbox. They are passed as text, so they import nothing of ours."""
