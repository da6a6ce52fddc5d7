"""`--folds` and `--sizes`: a group whose members train on parts of the data, and are scored on other rows."""
