"""Show what a command found: in the terminal, and as JSON, JUnit, SARIF, Markdown and HTML."""
