"""The commands that made the stores. The tests type them again, as a user does to go on."""

EXACT = "--device cpu --precision fp32"
_TINY = f"--width 16 --ffn-width 16 --heads 2 --encoder-layers 1 --decoder-layers 1 --batch-tokens 128 {EXACT}"
_QUICK = "--lr 0.02 --warmup 10 --keep 1"
_WORDS = "data/words.tsv --valid data/words-test.tsv"
_PHRASES = "data/phrases.tsv --valid data/phrases-test.tsv"

FINISHED = (
    f"train {_WORDS} --test data/words-test.tsv {_TINY} {_QUICK} --steps 300 --eval-every 150 "
    "--memo 'Hangul, cut into jamo' --out runs/finished"
)
# It has no --out, so only the hash in its name leads the same command back to it.
STOPPED = (
    f"train {_PHRASES} {_TINY} {_QUICK} --steps 160 --eval-every 150 --source-units subword --target-units subword "
    "--vocab-size 40 --dropout 0.1 --join-rows 0.5"
)
FEATURES = (
    f"train data/forms.csv --source lemma --target form --features tags {_TINY} {_QUICK} --epochs 60 "
    "--eval-every 60epoch --optimizer adamw --no-average --out runs/features"
)
LORA = (
    f"train {_PHRASES} --model base/gpt2 --lora 2 --add-tokens '#@name#' --prefix 'turn: ' {EXACT} --lr 0.01 "
    "--batch-tokens 256 --steps 150 --eval-every 150 --keep 1 --out runs/lora"
)
FAIRSEQ = (
    "fairseq train data/bin --arch transformer --cpu --optimizer adam --lr 0.02 --lr-scheduler inverse_sqrt "
    "--warmup-updates 20 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --max-tokens 256 "
    "--encoder-layers 1 --encoder-embed-dim 16 --encoder-ffn-embed-dim 16 --encoder-attention-heads 2 "
    "--decoder-layers 1 --decoder-embed-dim 16 --decoder-ffn-embed-dim 16 --decoder-attention-heads 2 "
    "--no-epoch-checkpoints --validate-interval 100 --save-interval 100 --save-dir runs/fairseq"
)
_MEMBER = f"{_WORDS} {_TINY} --warmup 10 --keep 1 --no-average --steps 30 --eval-every 30 --metric loss"
GROUP = f"train {_MEMBER} --lr 0.02 --out runs/group"
SEARCH = f"search {_MEMBER} --space lr=0.01..0.04:log --space dropout=0.1,0.2 --out runs/search"
