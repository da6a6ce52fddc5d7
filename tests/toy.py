"""Toy tasks and small helpers that the tests share."""

import copy
import json
import random
import subprocess
import sys

import torch

import seqsmith
from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.tokenizers.symbols import EOS
from seqsmith.hardware import choose_hardware
from seqsmith.models.transformer.layers import Dropouts
from seqsmith.models.transformer.model import Transformer
from seqsmith.runs.home import find_run
from seqsmith.settings.plan import Architecture
from seqsmith.training.optimizer import Optimizer, Rule
from seqsmith.training.update import Updater

SMALL = {"width": 32, "encoder_layers": 1, "decoder_layers": 1, "device": "cpu", "precision": "fp32"}
SMALL_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


def reversals(count, seed=0):
    """Words, and their letters in reverse as capitals with spaces between."""
    generator = random.Random(seed)
    words = {}
    while len(words) < count:
        words["".join(generator.choices("abcdefgh", k=generator.randint(2, 6)))] = None
    return [(word, " ".join(word[::-1].upper())) for word in words]


def inflections(count, seed=0):
    """Stem, form and tag. The past has a prefix, and the plural a suffix that agrees with the stem's last vowel."""
    generator, rows = random.Random(seed), {}
    while len(rows) < count:
        stem = "".join(generator.choice("ptkmnslr") + generator.choice("aeiou") for _ in range(generator.randint(2, 3)))
        plural = stem + ("ler" if stem[-1] in "ei" else "lar")
        rows[stem] = generator.choice([(stem, plural, "PL"), (stem, f"ge{stem}t", "PST")])
    return list(rows.values())


def write_tsv(path, rows):
    path.write_bytes("".join("\t".join(row) + "\n" for row in rows).encode())
    return path


def random_rows(lengths, vocabulary=20, seed=0):
    generator = random.Random(seed)
    return [[generator.randrange(4, vocabulary) for _ in range(length - 1)] + [EOS] for length in lengths]


def random_batch(source_lengths, target_lengths, vocabulary=20):
    sources, targets = random_rows(source_lengths, vocabulary, 1), random_rows(target_lengths, vocabulary, 2)
    return Batch(Rows.of(sources), Rows.of(targets))


def command(*arguments):
    return [sys.executable, "-m", "seqsmith", *map(str, arguments)]


def run_process(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, encoding="utf-8", check=False, **options)


def random_network(vocabulary=20, seed=0, dropout=0.0):
    """Biases and norms are random too, so that a mistake with them shows."""
    torch.manual_seed(seed)
    network = Transformer(Architecture(2, 2, 16, 24, 2), vocabulary, Dropouts(dropout, dropout, dropout))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.2)
    return network


def gradient_on(device, precision, network, batch):
    network, tokens = copy.deepcopy(network).to(device), len(batch.targets.ids)
    hardware = choose_hardware(device, precision, print)
    updater = Updater(network, Optimizer(network, Rule("muon", 0.1)), hardware, 0.1, 1.0)
    updater.apply(updater.accumulate([batch], tokens), tokens, lr=0.0)
    return torch.cat([parameter.grad.flatten().cpu() for parameter in network.parameters()])


def train(data, **settings):
    return seqsmith.train(data, **{"quiet": True} | SMALL | settings)


def weights(run, selector="last"):
    return (find_run(run)[0].checkpoints.find(selector).path / "model.safetensors").read_bytes()


def checkpoints(run):
    return find_run(run)[0].checkpoints.all()


def validations(run):
    return [event for event in run.events if event["event"] == "valid"]


def record(run):
    return json.loads(find_run(run)[0].record_file.read_bytes())
