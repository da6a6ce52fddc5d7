"""The networks, where their first weights came from, and how they were trained."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from seqsmith.describing.wording import Runs, listed, setting, span
from seqsmith.findings import counted
from seqsmith.models.family import StoredRun
from seqsmith.runs.record import Origin
from seqsmith.settings.schema import USUAL_MOMENTUM, TrainSettings

_ADAMW = "AdamW [@loshchilov2019decoupled]"
_OPTIMIZERS = {
    "muon": f"Muon [@jordan2024muon] for the hidden matrices and {_ADAMW} for the other weights",
    "adamw": _ADAMW,
    "fairseq-adam": "Adam [@kingma2015adam] as fairseq computes it",
    "sgd": "stochastic gradient descent",
    "nag": "Nesterov's accelerated gradient",
    "adadelta": "Adadelta [@zeiler2012adadelta]",
}
_AFTER_WARMUP = {
    "wsd": "stay there, and then fall linearly",
    "cosine": "and then fall along half a cosine wave",
    "constant": "and then stay there",
    "inverse-sqrt": "and then fall with the inverse square root of the step",
}
_RATES = {
    "dropout": "dropout",
    "attention_dropout": "attention dropout",
    "activation_dropout": "activation dropout",
    "weight_decay": "weight decay",
}


def model_sentences(runs: Runs) -> Iterator[str]:
    """Runs with the same network are told together."""
    alike: dict[str, list[StoredRun]] = {}
    for run in runs:
        alike.setdefault(run.family.network_in_words(run), []).append(run)
    for network, own in alike.items():
        subject = "The model was" if len(runs) == 1 else "Each model was"
        if len(alike) > 1:
            subject = f"{len(own)} of the models {'were each' if len(own) > 1 else 'was'}"
        yield f"{subject} {network}."
        if backwards := sum(bool(run.settings.backwards) for run in own):
            who = "It" if len(own) == 1 else f"{backwards} of these {len(own)}"
            yield f"{who} read and wrote each row from its end."
        if was_trained_here(own[0]):
            yield from _weights(own)
            yield from _optimization(own)
            yield from _regularization(own)
        else:
            yield f"It had {_size(own)}."


def was_trained_here(run: StoredRun) -> bool:
    """An import was not, and nor was an average of imports."""
    return run.training.rows.train > 0


def origin_in_words(origin: Origin) -> str:
    if origin.run is None:
        return f"the fairseq [@ott2019fairseq] checkpoint {origin.checkpoint}"
    return f"step {int(origin.checkpoint.removeprefix('step-')):,} of the run {origin.run}"


def _size(runs: Runs, which: str = "all") -> str:
    return span((run.record.network.weights.get(which) for run in runs), "weight")


def _weights(runs: Runs) -> Iterator[str]:
    record, settings = runs[0].training, runs[0].settings
    start = "at random"
    if record.parent:
        start = f"from {origin_in_words(record.parent)}"
    elif record.profile and record.profile.weight_scale is not None:
        path = PureWindowsPath(settings.model or "")
        start = f"from the pretrained model {path.name if path.root else settings.model}"
    yield f"{'It' if len(runs) == 1 else 'Each'} had {_size(runs)}, which started {start}."
    if settings.lora:
        adapters = f"LoRA adapters [@hu2022lora] of rank {settings.lora}"
        adapters += f" with alpha {settings.lora_alpha}" if settings.lora_alpha else ""
        adapters += f" on the layers {listed(settings.lora_modules)}" if settings.lora_modules else ""
        trained = listed([adapters, _new_embeddings(runs[0])])
        yield f"Only {trained} were trained."


def _new_embeddings(run: StoredRun) -> str:
    new = len(run.record.network.new_ids)
    return f"the embeddings of {counted(new, 'new token')}" if new else ""


def _optimization(runs: Runs) -> Iterator[str]:
    settings = runs[0].settings
    batch = listed([setting(runs, "batch_tokens", "token"), setting(runs, "batch_size", "row")])
    bound = "at most " if settings.ways.fixed_batch_multiple else "about "
    parts = settings.ways.batches_per_update
    yield (
        f"The optimizer was {_OPTIMIZERS[str(settings.optimizer)]}, with {_rates_of_decay(settings)}, "
        f"and each update took {f'{parts} batches of ' * (parts > 1)}{bound}{batch}."
    )
    peak, share = setting(runs, "lr", form=".3g"), isinstance(settings.warmup, str)
    warmup = f"the first {settings.warmup} of the budget" if share else setting(runs, "warmup", "step")
    rise = f"rise to {peak} over {warmup}" if warmup else f"start at {peak}"
    yield f"The learning rate was set to {rise}, {_after_warmup(settings)}."
    annealing = settings.ways.annealing
    if annealing.from_epoch:
        yield f"From epoch {annealing.from_epoch} on, it was multiplied by {annealing.shrink:g} before each epoch."
    for run in runs:
        if recovery := run.training.recovery:
            changes = listed(f"{name} {value}" for name, value in recovery.settings.items())
            whose = f" of {run.folder.path.name}" * (len(runs) > 1)
            times = counted(recovery.rollbacks, "time")
            yield f"Training{whose} diverged and was rolled back {times}, to go on with {changes}."


def _after_warmup(settings: TrainSettings) -> str:
    annealing = settings.ways.annealing
    if annealing.patience is None:
        return _AFTER_WARMUP[settings.schedule]
    margin = f" by more than {100 * annealing.least_gain:g}%" if annealing.least_gain else ""
    plateau = f"went {counted(annealing.patience + 1, 'epoch')} without beating its best{margin}"
    return f"and then be multiplied by {annealing.shrink:g} each time that the validation score {plateau}"


def _rates_of_decay(settings: TrainSettings) -> str:
    if settings.optimizer not in USUAL_MOMENTUM:
        return "Adam's betas at {:g} and {:g}".format(*settings.adam_betas)
    momentum = USUAL_MOMENTUM[settings.optimizer] if settings.momentum is None else settings.momentum
    return f"{'rho' if settings.optimizer == 'adadelta' else 'momentum'} at {momentum:g}"


def _regularization(runs: Runs) -> Iterator[str]:
    smoothing, clip = setting(runs, "label_smoothing", form=".3g"), setting(runs, "clip_norm")
    rates = {words: setting(runs, name, form=".3g") for name, words in _RATES.items()}
    if own := runs[0].settings.lstm_dropouts:
        rates["dropout"] = (
            "{:g} and {:g} on the encoder's inputs and outputs, and {:g} and {:g} on the decoder's".format(*own)
        )
    used = [
        f"label smoothing [@szegedy2016rethinking] of {smoothing}" if smoothing else "no label smoothing",
        "the model's own dropout" * (runs[0].settings.dropout is None),
        *(f"{words} of {rate}" for words, rate in rates.items() if rate),
        clip and f"gradients clipped to a norm of {clip}",
    ]
    yield f"Training used {listed(used)}."
    if stems := _percent(runs, "made_up_stems"):
        yield (
            f"In {stems} of the training rows, any stem that source and target share was changed at random in both, "
            "a variant of data hallucination [@anastasopoulos2019pushing]."
        )
    if joined := _percent(runs, "join_rows"):
        yield f"In {joined} of the updates, the rows were joined in random twos [@nguyen2021data]."
    if size := span(run.shortlist for run in runs):
        yield f"In training, the softmax was estimated from a sample of at least {size} tokens [@jean2015using]."


def _percent(runs: Runs, name: str) -> str:
    share = span((100 * (getattr(run.settings, name) or 0) for run in runs), form=".3g")
    return share and f"{share}%"
