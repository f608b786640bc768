"""The public functions. Each function imports torch only when it is called."""
