"""The rules: each reads source files and reports findings, and none writes anything."""
