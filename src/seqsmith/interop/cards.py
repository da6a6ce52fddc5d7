"""The README of an exported model."""

from typing import Any

from seqsmith._version import __version__
from seqsmith.display.text import metrics_line
from seqsmith.models.family import Prompt

_PLAIN = """\
```python
{loading}
tokenizer = AutoTokenizer.from_pretrained("{folder}")
{inputs}
outputs = model.generate(**inputs){after_prompt}
print(tokenizer.batch_decode(outputs, skip_special_tokens=True))
```

Write inputs as in this example: any tags and any prefix come first. The tokenizer encodes sources and decodes outputs.
`seqsmith/` holds what `seqsmith predict` needs beside the weights.
"""
_WHOLE = """\
from transformers import {auto_class}, AutoTokenizer

model = {auto_class}.from_pretrained("{folder}")"""
_ADAPTERS = """\
from peft import {auto_class}
from transformers import AutoTokenizer, GenerationConfig

model = {auto_class}.from_pretrained("{folder}", dtype="float32").merge_and_unload()
model.generation_config = GenerationConfig.from_pretrained("{folder}")"""
_TEXT = 'inputs = tokenizer([{text!r}], return_tensors="pt", padding=True{reading})'
_CHAT = """\
messages = {messages!r}
inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")"""
_CTRANSLATE2 = """\
```python
import seqsmith

print(seqsmith.load("{folder}").predict({text!r}))
```

It is also an ordinary CTranslate2 model, which takes tokens: those of a source, with its end token. The tokenizer and
the decoding settings are in `seqsmith/`.
"""


def huggingface_card(
    facts: dict[str, Any], auto_class: str, forced: int, example: Prompt, reading: dict[str, bool]
) -> str:
    after_prompt = '[:, inputs["input_ids"].shape[1] :]' if auto_class.endswith("CausalLM") else "[:, 2:]" * forced
    if isinstance(example, str):
        options = "".join(f", {name}={value}" for name, value in reading.items())
        inputs = _TEXT.format(text=example[:200], reading=options)
    else:
        inputs = _CHAT.format(messages=[example[-1] | {"content": example[-1]["content"][:200]}])
    library, loading = ("peft", _ADAPTERS) if "Peft" in auto_class else ("transformers", _WHOLE)
    loading = loading.format(auto_class=auto_class, folder=facts["folder"])
    usage = _PLAIN.format(loading=loading, folder=facts["folder"], inputs=inputs, after_prompt=after_prompt)
    return f"---\nlibrary_name: {library}\ntags: [seqsmith]\n---\n\n" + _card(facts, usage)


def ctranslate2_card(facts: dict[str, Any], text: str) -> str:
    return _card(facts, _CTRANSLATE2.format(folder=facts["folder"], text=text))


def _card(facts: dict[str, Any], usage: str) -> str:
    check = facts["check"]
    origin = f"It was trained on {facts['rows']:,} pairs" if facts["rows"] else "It was imported"
    origin += f", starting from `{facts['base']}`." if facts["base"] else "."
    checked = (
        f"On {check['examples']:,} validation rows, {check['changed']:,} outputs differ from the run's own.\n\n"
        f"- The run: {metrics_line(check['before'])}\n- This export: {metrics_line(check['after'])}"
    )
    return (
        f"# {facts['folder']}\n\nExported by seqsmith {__version__} from `{facts['model']}`. {origin}\n\n"
        f"## Use\n\n{usage}\n## Check\n\n{checked}\n"
    )
