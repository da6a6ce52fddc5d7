"""What is asked of the stores. The release's answer to each is in expected/cases.yaml."""

import re
from functools import partial

from released import recipes
from released.commands import output, record, records
from released.curves import losses
from released.recipes import EXACT
from released.servers import started

import seqsmith

STOPPED = "phrases-7654c0"
TEST_DATA = {
    "finished": "data/words-test.tsv",
    STOPPED: "data/phrases-test.tsv",
    "features": "data/forms-test.csv",
    "lora": "data/phrases-test.tsv",
    "fairseq": "data/phrases-test.tsv",
    "group": "data/words-test.tsv",
    "search": "data/words-test.tsv",
}


def opened(name):
    run = seqsmith.Run(name)
    # What the `fairseq` key holds is private.
    settings = {key: value for key, value in run.settings.items() if key != "fairseq"}
    facts = {key: getattr(run, key) for key in ("status", "step", "memo", "best", "checkpoints", "search")}
    lengths = {"events": len(run.events), "log": len(run.log.splitlines())}
    return facts | lengths | {"members": [member.name for member in run.members], "settings": settings}


def predicted(model, data, hardware=EXACT):
    return [each["nbest"] for each in records(f"predict {model} {data} --nbest 2 --json {hardware}")]


def evaluated(name):
    return seqsmith.load(name, device="cpu", precision="fp32").evaluate(TEST_DATA[name])["metrics"]


def generated():
    """fairseq's H lines, each with a score and a hypothesis."""
    text = output("fairseq generate data/bin --path runs/fairseq/checkpoint_best.pt --cpu --beam 2")
    return [[name, float(score), words] for name, score, words in re.findall(r"^(H-\d+)\t(.*)\t(.*)", text, re.M)]


def served():
    client, _ = started(f"serve features {EXACT}")
    return client.post("/predict", json={"inputs": ["kalo", "lo"], "features": "V;PST", "nbest": 2}).json()


def dashboard_pages():
    client, _ = started("ui")
    runs = [f"/run?name={name}" for name in TEST_DATA]
    pages = ["/", "/boards", "/compare?run=finished&run=group&run=search", *runs]
    return {page: client.get(page).status_code for page in pages}


def trained_further(line, name):
    """The new losses are the release's only if weights, optimizer, schedule and place in the data all came back."""
    run = seqsmith.Run(name)
    known = {each.name: len(each.events) for each in run.members or [run]}
    output(line)
    return {
        each.name: {"status": each.status, "step": each.step, "losses": losses(each.events[known.get(each.name, 0) :])}
        for each in run.members or [run]
    }


def searched_further():
    """The values that the new trial draws are Optuna's affair."""
    trials = record(f"{recipes.SEARCH} --trials 3 --json")["trials"]
    return {"earlier": trials[:2], "states": [trial["state"] for trial in trials]}


def submitted():
    record(f"submit search --board words --json {EXACT}")
    keys = ("rank", "number", "run", "checkpoint", "metrics", "models", "memo")
    return [{key: row[key] for key in keys} for row in record("board show words --json")]


def started_from_finished():
    """The loss before the first step shows that weights and vocabulary were carried over."""
    settings = {"steps": 1, "metric": "loss", "device": "cpu", "precision": "fp32"}
    run = seqsmith.train("data/words.tsv", valid=TEST_DATA["finished"], model="finished", quiet=True, **settings)
    return losses(run.events[:1])


CASES = {
    "ps": partial(record, "ps --all --json"),
    "compare": partial(record, "compare finished group search --json"),
    **{f"open {name}": partial(opened, name) for name in TEST_DATA},
    **{f"predict {name}": partial(predicted, name, data) for name, data in TEST_DATA.items()},
    "predict the CTranslate2 export": partial(predicted, "exports/ctranslate2", "data/words-test.tsv", "--device cpu"),
    "evaluate features": partial(evaluated, "features"),
    "evaluate lora": partial(evaluated, "lora"),
    "fairseq generate": generated,
    "serve features": served,
    "dashboard": dashboard_pages,
    "retype finished": partial(trained_further, recipes.FINISHED, "finished"),
    "extend finished": partial(trained_further, "resume finished --steps 310", "finished"),
    "resume stopped": partial(trained_further, f"resume {STOPPED}", STOPPED),
    "retype stopped": partial(trained_further, recipes.STOPPED, STOPPED),
    "extend features": partial(trained_further, "resume features --epochs 61", "features"),
    "extend lora": partial(trained_further, "resume lora --steps 155", "lora"),
    "extend fairseq": partial(trained_further, f"{recipes.FAIRSEQ} --max-update 110", "fairseq"),
    "extend group": partial(trained_further, "resume group --steps 35", "group"),
    "add a seed": partial(trained_further, f"{recipes.GROUP} --seeds 1,2,3", "group"),
    "add a trial": searched_further,
    "list boards": partial(record, "board list --json"),
    "show the board": partial(record, "board show words --json"),
    "submit": submitted,
    "start from finished": started_from_finished,
}
