"""TableBench: 18 kinds of questions, under the authors' four prompts."""
