"""The causes and cures of errors: ours by their code, and other tools' by their logs."""
