"""What `mlflow.pyfunc.load_model` calls. Each logged model names this module, so it cannot move."""

from typing import Any

import seqsmith


class _PythonFunction:
    def __init__(self, folder: str) -> None:
        self._model = seqsmith.load(folder)

    def predict(self, model_input: Any) -> str | list[str]:
        return self._model.predict(model_input)


def _load_pyfunc(folder: str) -> _PythonFunction:
    return _PythonFunction(folder)
