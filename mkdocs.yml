site_name: seqsmith
site_dir: build/site
use_directory_urls: false  # so that the pages also work from the disk
theme:
  name: mkdocs
  highlightjs: false  # which would come from the internet
markdown_extensions:
  - toc:
      permalink: "#"
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - tutorials/dictionary.md
      - tutorials/wug-study.md
      - tutorials/paradigms.md
      - tutorials/translation.md
      - tutorials/chatbot.md
      - tutorials/competition.md
  - How-to guides:
      - how-to/read-a-file.md
      - how-to/find-wrong-rows.md
      - how-to/mix-data-sets.md
      - how-to/choose-a-model.md
      - how-to/train.md
      - how-to/fine-tune.md
      - how-to/check.md
      - how-to/resume.md
      - how-to/several-gpus.md
      - how-to/predict.md
      - how-to/score.md
      - how-to/own-metric.md
      - how-to/look-inside.md
      - how-to/serve.md
      - how-to/export.md
      - how-to/manage-runs.md
      - how-to/dashboard.md
      - how-to/compare.md
      - how-to/search.md
      - how-to/describe.md
      - how-to/python.md
      - how-to/from-fairseq.md
      - how-to/from-trainer.md
      - how-to/explain-an-error.md
  - Reference:
      - reference/terms.md
      - reference/data.md
      - reference/audit.md
      - reference/tables.md
      - reference/models.md
      - reference/training.md
      - reference/fine-tuning.md
      - reference/checks.md
      - reference/stops.md
      - reference/settings.md
      - reference/predicting.md
      - reference/metrics.md
      - reference/looking.md
      - reference/serving.md
      - reference/export.md
      - reference/runs.md
      - reference/comparing.md
      - reference/search.md
      - reference/python.md
      - reference/fairseq.md
      - reference/troubleshooting.md
      - reference/benchmarks.md
      - reference/platforms.md
  - architecture.md
