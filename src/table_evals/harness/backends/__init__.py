"""An adaptor per family of lm-eval backends. Each owns its template, counting, window, batching and errors."""
