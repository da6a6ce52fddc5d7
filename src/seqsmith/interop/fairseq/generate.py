"""`fairseq generate`: translate a preprocessed split, and score it."""

import time
from typing import TextIO

import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from seqsmith.data.batches.fixed import form_batches
from seqsmith.data.fairseq.text import join_subwords, spelled
from seqsmith.findings import Finding, UserError, counted
from seqsmith.inference.predictor import Ids
from seqsmith.interop.fairseq.decoding import length_caps
from seqsmith.interop.fairseq.log import log_line
from seqsmith.interop.fairseq.translator import Input, Translator
from seqsmith.spilled import in_blocks

_ROWS_AT_ONCE = 2000


def generate(translator: Translator, out: TextIO) -> None:
    options, data, started = translator.options, translator.data, time.perf_counter()
    if data.has(options.gen_subset) or options.score_reference:
        split = data.split(options.gen_subset)
        sources, targets = split.sources.lists(), split.targets.lists()
    else:
        sources, targets = data.side(options.gen_subset, data.source).lists(), []
    source_texts, target_texts = _texts(translator, sources, targets)
    order, caps = _plan(translator, sources, targets)
    # fairseq's own BLEU counts symbols, unless it is told to join them.
    scored = translator.decoded if options.remove_bpe or options.replace_unk or options.scoring != "bleu" else str
    outputs = []
    for rows in in_blocks(order, _ROWS_AT_ONCE):
        inputs = [
            Input(row, sources[row], caps[row], source_texts[row].split(), targets[row] if targets else ())
            for row in rows
        ]
        for row, (best, lines) in zip(rows, translator.translate(inputs, quiet=options.quiet), strict=True):
            outputs.append(scored(best))
            if not options.quiet:
                reference = [f"T-{row}\t{translator.decoded(target_texts[row])}"] if targets else []
                print(f"S-{row}\t{translator.decoded(source_texts[row])}", *reference, *lines, sep="\n", file=out)
    seconds = time.perf_counter() - started
    log_line("fairseq_cli.generate", "NOTE: hypothesis and token scores are output in base 2")
    log_line(
        "fairseq_cli.generate",
        f"Translated {len(order):,} sentences in {seconds:.1f}s ({len(order) / seconds:.2f} sentences/s)",
    )
    if targets:
        result = _score_line(options.scoring, outputs, [scored(target_texts[row]) for row in order])
        print(f"Generate {options.gen_subset} with beam={options.beam}: {result}", file=out)


def _texts(translator: Translator, sources: Ids, targets: Ids) -> tuple[list[str], list[str]]:
    """With --replace-unk they are as they were written, with their unknown words."""
    options, data = translator.options, translator.data
    if not options.replace_unk:
        source, target = data.dictionaries
        return (
            [spelled(ids, source, options.remove_bpe) for ids in sources],
            [spelled(ids, target, options.remove_bpe, "<<unk>>") for ids in targets],
        )
    written, wanted = (data.text(options.gen_subset, language) for language in (data.source, data.target))
    if written is None or (targets and wanted is None):
        message = f"--replace-unk needs the words themselves, and {data.path} has only their ids."
        raise UserError("bad-setting", message, "Preprocess with --dataset-impl raw, or use `fairseq interactive`.")
    return written, [join_subwords(line, options.remove_bpe) for line in wanted or ()]


def _plan(translator: Translator, sources: Ids, targets: Ids) -> tuple[list[int], dict[int, int]]:
    """The rows in the order in which fairseq prints them, and each one's cap."""
    options = translator.options
    lengths, target_lengths = (np.array(list(map(len, side))) for side in (sources, targets or sources))
    fits = (lengths <= translator.longest_source) & ((target_lengths <= translator.longest_target) | (not targets))
    if not fits.all():
        message = f"{counted(int((~fits).sum()), 'row')} too long (the first is number {fits.argmin()})."
        if not options.skip_invalid_size_inputs_valid_test or not fits.any():
            raise UserError("rows-too-long", f"There are {message}", "Add --skip-invalid-size-inputs-valid-test.")
        translator.notify(Finding("rows-too-long", "repaired", f"Skipped {message}"))
    kept = np.flatnonzero(fits)
    batches = form_batches(
        lengths[kept],
        target_lengths[kept] if targets else None,
        seed=None if options.gen_subset == "test" else options.seed,
        tokens=options.max_tokens or (None if options.batch_size else 12000),
        rows=options.batch_size,
        multiple=options.required_batch_size_multiple,
    )
    caps = length_caps(lengths[kept], batches, translator.rule, translator.longest_target)
    order = np.concatenate([rows[np.argsort(-lengths[kept][rows], kind="stable")] for rows in batches])
    return kept[order].tolist(), dict(zip(kept.tolist(), caps, strict=True))


def _score_line(scoring: str, outputs: list[str], references: list[str]) -> str:
    if scoring == "wer":
        edits = sum(Levenshtein.distance(a.split(), b.split()) for a, b in zip(outputs, references, strict=True))
        return f"WER: {100 * edits / max(1, sum(len(each.split()) for each in references)):.2f}"
    if scoring != "bleu":
        return (CHRF() if scoring == "chrf" else BLEU(force=True)).corpus_score(outputs, [references]).format()
    bleu = BLEU(tokenize="none", smooth_method="none", force=True).corpus_score(outputs, [references])
    precisions = "/".join(f"{each:.1f}" for each in bleu.precisions)
    sizes = f"syslen={bleu.sys_len}, reflen={bleu.ref_len}"
    return f"BLEU4 = {bleu.score:.2f}, {precisions} (BP={bleu.bp:.3f}, ratio={bleu.ratio:.3f}, {sizes})"
