# Recorded from the release by make_stores.py.
ps:
- name: finished
  status: finished
  memo: Hangul, cut into jamo
  step: 300
  best: 100.0
  metric: accuracy
  spread: null
  progress: 1.0
  seconds: 14.01
  device: cpu
  kind: training
  created: '2026-12-27T13:49:44.839+00:00'
  error: null
  path: runs/finished
  members: []
- name: phrases-7654c0
  status: stopped
  memo: ''
  step: 151
  best: 0.0
  metric: accuracy
  spread: null
  progress: 0.944
  seconds: 10.03
  device: cpu
  kind: training
  created: '2026-12-27T13:49:54.139+00:00'
  error: null
  path: runs/phrases-7654c0
  members: []
- name: features
  status: finished
  memo: ''
  step: 300
  best: 0.0
  metric: accuracy
  spread: null
  progress: 1.0
  seconds: 15.53
  device: cpu
  kind: training
  created: '2026-12-27T13:49:59.459+00:00'
  error: null
  path: runs/features
  members: []
- name: lora
  status: finished
  memo: ''
  step: 150
  best: 0.0
  metric: accuracy
  spread: null
  progress: 1.0
  seconds: 11.57
  device: cpu
  kind: training
  created: '2026-12-27T13:50:10.501+00:00'
  error: null
  path: runs/lora
  members: []
- name: fairseq
  status: finished
  memo: ''
  step: 100
  best: 0.871926
  metric: objective
  spread: null
  progress: 1.0
  seconds: 8.31
  device: cpu
  kind: training
  created: '2026-12-27T13:50:16.963+00:00'
  error: null
  path: runs/fairseq
  members: []
- name: group
  status: finished
  memo: ''
  step: 60
  best: 2.055
  metric: loss
  spread: 0.0317
  progress: 1.0
  seconds: 2.31
  device: null
  kind: group
  created: '2026-12-27T13:50:20.530+00:00'
  error: null
  path: runs/group
  members: [group/seed-1, group/seed-2]
- name: group/seed-1
  status: finished
  memo: ''
  step: 30
  best: 2.077381
  metric: loss
  spread: null
  progress: 1.0
  seconds: 1.23
  device: cpu
  kind: training
  created: '2026-12-27T13:50:20.941+00:00'
  error: null
  path: runs/group/seed-1
  members: []
- name: group/seed-2
  status: finished
  memo: ''
  step: 30
  best: 2.032535
  metric: loss
  spread: null
  progress: 1.0
  seconds: 1.08
  device: cpu
  kind: training
  created: '2026-12-27T13:50:21.026+00:00'
  error: null
  path: runs/group/seed-2
  members: []
- name: search
  status: finished
  memo: ''
  step: 60
  best: 2.086613
  metric: loss
  spread: null
  progress: 1.0
  seconds: 16.009999999999998
  device: null
  kind: search
  created: '2026-12-27T13:50:24.568+00:00'
  error: null
  path: runs/search
  members: [search/trial-000, search/trial-001]
- name: search/trial-000
  status: finished
  memo: lr 0.016, dropout 0.04 (the automatic plan)
  step: 30
  best: 2.086613
  metric: loss
  spread: null
  progress: 1.0
  seconds: 7.73
  device: cpu
  kind: training
  created: '2026-12-27T13:50:24.848+00:00'
  error: null
  path: runs/search/trial-000
  members: []
- name: search/trial-001
  status: finished
  memo: lr 0.0154, dropout 0.1
  step: 30
  best: 2.087724
  metric: loss
  spread: null
  progress: 1.0
  seconds: 8.28
  device: cpu
  kind: training
  created: '2026-12-27T13:50:33.286+00:00'
  error: null
  path: runs/search/trial-001
  members: []
compare:
  runs:
  - name: finished
    status: finished
    memo: Hangul, cut into jamo
    settings:
      test: '#083ed5'
      steps: 300
      lr: 0.02
      dropout: 0.2
      weight_decay: 0.4
      average: true
      seed: 1
      metric: [accuracy, ser]
      eval_every: '150'
    metrics: {accuracy: 100.0, ser: 0.0, loss: 0.0746}
    spread: {}
  - name: group
    status: finished
    memo: ''
    settings:
      test: null
      steps: 30
      lr: 0.02
      dropout: 0.04
      weight_decay: 0.1
      average: false
      seed: [1, 2]
      metric: [loss]
      eval_every: '30'
    metrics: {loss: 2.055}
    spread: {loss: 0.0317}
  - name: search
    status: finished
    memo: ''
    settings:
      test: null
      steps: 30
      lr: 0.016
      dropout: 0.04
      weight_decay: 0.1
      average: false
      seed: 1
      metric: [loss]
      eval_every: '30'
    metrics: {loss: 2.0866}
    spread: {}
  comparable: true
open finished:
  status: finished
  step: 300
  memo: Hangul, cut into jamo
  best: {accuracy: 100.0, ser: 0.0, loss: 0.074598}
  checkpoints:
  - name: step-000300
    step: 300
    epoch: 50.0
    metrics: {accuracy: 100.0, ser: 0.0, loss: 0.074598}
    best: true
    averaged: false
    bytes: 79702
    path: runs/finished/checkpoints/step-000300
  search: null
  events: 10
  log: 30
  members: []
  settings:
    data: [data/words.tsv]
    valid: [data/words-test.tsv]
    test: [data/words-test.tsv]
    header: false
    encoding: null
    delimiter: null
    quotes: null
    skip_rows: null
    sheet: null
    source: '1'
    target: ['2']
    features: null
    time: null
    epochs: null
    steps: 300
    out: null
    allow: []
    memo: Hangul, cut into jamo
    track: []
    source_units: char
    target_units: word
    vocab_size: null
    max_row_tokens: 1024
    add_tokens: []
    prefix: null
    model: tiny
    encoder_layers: 1
    decoder_layers: 1
    width: 16
    ffn_width: 16
    heads: 2
    norm: pre
    tie: all
    activation: relu
    tokenizer: null
    special_tokens: []
    source_language: null
    target_language: null
    lora: null
    optimizer: muon
    adam_betas: [0.9, 0.98]
    adam_eps: 1.0e-08
    lr: 0.02
    schedule: wsd
    warmup: 10
    warmup_from: 0.0
    batch_tokens: 128
    batch_size: null
    dropout: 0.2
    attention_dropout: null
    activation_dropout: null
    join_rows: 0.0
    label_smoothing: 0.1
    weight_decay: 0.4
    clip_norm: 1.0
    average: true
    seed: 1
    metric: [accuracy, ser]
    patience: null
    eval_every: '150'
    valid_rows: 2000
    rouge_units: word
    save_every: 5m
    keep: 1
    keep_best: 1
    keep_steps: null
    beam: 4
    max_length: null
    length_penalty: 1.0
    no_repeat_ngram: 0
    device: cpu
    precision: fp32
    devices: null
    rank_timeout: 10m
    micro_batch_tokens: 2048
    activation_checkpointing: false
open phrases-7654c0:
  status: stopped
  step: 151
  memo: ''
  best: {accuracy: 0.0, ser: 63.6364, loss: 0.834199}
  checkpoints:
  - name: step-000150
    step: 150
    epoch: 37.5
    metrics: {accuracy: 0.0, ser: 63.6364, loss: 0.834199}
    best: true
    averaged: false
    bytes: 86098
    path: runs/phrases-7654c0/checkpoints/step-000150
  - name: step-000151
    step: 151
    epoch: 37.75
    metrics: {}
    best: false
    averaged: false
    bytes: 86074
    path: runs/phrases-7654c0/checkpoints/step-000151
  search: null
  events: 5
  log: 22
  members: []
  settings:
    data: [data/phrases.tsv]
    valid: [data/phrases-test.tsv]
    test: []
    header: false
    encoding: null
    delimiter: null
    quotes: null
    skip_rows: null
    sheet: null
    source: '1'
    target: ['2']
    features: null
    time: null
    epochs: null
    steps: 160
    out: null
    allow: []
    memo: ''
    track: []
    source_units: subword
    target_units: subword
    vocab_size: 40
    max_row_tokens: 1024
    add_tokens: []
    prefix: null
    model: tiny
    encoder_layers: 1
    decoder_layers: 1
    width: 16
    ffn_width: 16
    heads: 2
    norm: pre
    tie: all
    activation: relu
    tokenizer: null
    special_tokens: []
    source_language: null
    target_language: null
    lora: null
    optimizer: muon
    adam_betas: [0.9, 0.98]
    adam_eps: 1.0e-08
    lr: 0.02
    schedule: wsd
    warmup: 10
    warmup_from: 0.0
    batch_tokens: 128
    batch_size: null
    dropout: 0.1
    attention_dropout: null
    activation_dropout: null
    join_rows: 0.5
    label_smoothing: 0.1
    weight_decay: 0.33
    clip_norm: 1.0
    average: true
    seed: 1
    metric: [accuracy, ser]
    patience: null
    eval_every: '150'
    valid_rows: 2000
    rouge_units: word
    save_every: 5m
    keep: 1
    keep_best: 1
    keep_steps: null
    beam: 4
    max_length: null
    length_penalty: 1.0
    no_repeat_ngram: 0
    device: cpu
    precision: fp32
    devices: null
    rank_timeout: 10m
    micro_batch_tokens: 2048
    activation_checkpointing: false
open features:
  status: finished
  step: 300
  memo: ''
  best: {accuracy: 0.0, ser: 57.1429, loss: 0.905864}
  checkpoints:
  - name: step-000300
    step: 300
    epoch: 60.0
    metrics: {accuracy: 0.0, ser: 57.1429, loss: 0.905864}
    best: true
    averaged: false
    bytes: 74967
    path: runs/features/checkpoints/step-000300
  search: null
  events: 8
  log: 27
  members: []
  settings:
    data: [data/forms.csv]
    valid: []
    test: []
    header: true
    encoding: null
    delimiter: null
    quotes: null
    skip_rows: null
    sheet: null
    source: lemma
    target: [form]
    features: tags
    time: null
    epochs: 60
    steps: null
    out: null
    allow: []
    memo: ''
    track: []
    source_units: char
    target_units: char
    vocab_size: null
    max_row_tokens: 1024
    add_tokens: []
    prefix: null
    model: tiny
    encoder_layers: 1
    decoder_layers: 1
    width: 16
    ffn_width: 16
    heads: 2
    norm: pre
    tie: all
    activation: relu
    tokenizer: null
    special_tokens: []
    source_language: null
    target_language: null
    lora: null
    optimizer: adamw
    adam_betas: [0.9, 0.98]
    adam_eps: 1.0e-08
    lr: 0.02
    schedule: wsd
    warmup: 10
    warmup_from: 0.0
    batch_tokens: 128
    batch_size: null
    dropout: 0.21
    attention_dropout: null
    activation_dropout: null
    join_rows: 0.0
    label_smoothing: 0.1
    weight_decay: 0.45
    clip_norm: 1.0
    average: false
    seed: 1
    metric: [accuracy, ser]
    patience: null
    eval_every: 60epoch
    valid_rows: 2000
    rouge_units: word
    save_every: 5m
    keep: 1
    keep_best: 1
    keep_steps: null
    beam: 4
    max_length: null
    length_penalty: 1.0
    no_repeat_ngram: 0
    device: cpu
    precision: fp32
    devices: null
    rank_timeout: 10m
    micro_batch_tokens: 2048
    activation_checkpointing: false
open lora:
  status: finished
  step: 150
  memo: ''
  best: {accuracy: 0.0, ser: 90.9091, loss: 2.117157}
  checkpoints:
  - name: step-000150
    step: 150
    epoch: 25.0
    metrics: {accuracy: 0.0, ser: 90.9091, loss: 2.117157}
    best: true
    averaged: false
    bytes: 85359
    path: runs/lora/checkpoints/step-000150
  search: null
  events: 6
  log: 25
  members: []
  settings:
    data: [data/phrases.tsv]
    valid: [data/phrases-test.tsv]
    test: []
    header: false
    encoding: null
    delimiter: null
    quotes: null
    skip_rows: null
    sheet: null
    source: '1'
    target: ['2']
    features: null
    time: null
    epochs: null
    steps: 150
    out: null
    allow: []
    memo: ''
    track: []
    source_units: null
    target_units: null
    vocab_size: null
    max_row_tokens: 1024
    add_tokens: ['#@name#']
    prefix: 'turn: '
    model: base/gpt2
    encoder_layers: null
    decoder_layers: null
    width: null
    ffn_width: null
    heads: null
    norm: null
    tie: null
    activation: null
    tokenizer: null
    special_tokens: []
    source_language: null
    target_language: null
    lora: 2
    optimizer: adamw
    adam_betas: [0.9, 0.98]
    adam_eps: 1.0e-08
    lr: 0.01
    schedule: wsd
    warmup: 8
    warmup_from: 0.0
    batch_tokens: 256
    batch_size: null
    dropout: null
    attention_dropout: null
    activation_dropout: null
    join_rows: null
    label_smoothing: 0.0
    weight_decay: 0.0
    clip_norm: 1.0
    average: true
    seed: 1
    metric: [accuracy, ser]
    patience: null
    eval_every: '150'
    valid_rows: 2000
    rouge_units: word
    save_every: 5m
    keep: 1
    keep_best: 1
    keep_steps: null
    beam: 4
    max_length: null
    length_penalty: 1.0
    no_repeat_ngram: 0
    device: cpu
    precision: fp32
    devices: null
    rank_timeout: 10m
    micro_batch_tokens: 2048
    activation_checkpointing: false
open fairseq:
  status: finished
  step: 100
  memo: ''
  best: {objective: 0.871926, loss: 0.390475}
  checkpoints:
  - name: step-000100
    step: 100
    epoch: 50.0
    metrics: {objective: 0.871926, loss: 0.390475}
    best: true
    averaged: false
    bytes: 79627
    path: runs/fairseq/checkpoints/step-000100
  search: null
  events: 3
  log: 17
  members: []
  settings:
    data: [data/bin]
    valid: []
    test: []
    header: null
    encoding: null
    delimiter: null
    quotes: null
    skip_rows: null
    sheet: null
    source: null
    target: []
    features: null
    time: null
    epochs: null
    steps: 100
    out: null
    allow: [disk-too-small]
    memo: ''
    track: []
    source_units: null
    target_units: null
    vocab_size: null
    max_row_tokens: 1024
    add_tokens: []
    prefix: null
    model: null
    encoder_layers: 1
    decoder_layers: 1
    width: 16
    ffn_width: 16
    heads: 2
    norm: post
    tie: none
    activation: relu
    tokenizer: null
    special_tokens: []
    source_language: null
    target_language: null
    lora: null
    optimizer: fairseq-adam
    adam_betas: [0.9, 0.999]
    adam_eps: 1.0e-08
    lr: 0.02
    schedule: inverse-sqrt
    warmup: 20
    warmup_from: 0.0
    batch_tokens: 256
    batch_size: null
    dropout: 0.1
    attention_dropout: 0.0
    activation_dropout: 0.0
    join_rows: 0.0
    label_smoothing: 0.10666666666666667
    weight_decay: 0.0
    clip_norm: 0.0
    average: false
    seed: 1
    metric: [loss]
    patience: null
    eval_every: 100epoch
    valid_rows: 4
    rouge_units: word
    save_every: 100epoch
    keep: 1
    keep_best: 1
    keep_steps: all
    beam: 5
    max_length: null
    length_penalty: 1.0
    no_repeat_ngram: 0
    device: cpu
    precision: fp32
    devices: null
    rank_timeout: 10m
    micro_batch_tokens: 2048
    activation_checkpointing: false
open group:
  status: finished
  step: 60
  memo: ''
  best: {loss: 2.054958}
  checkpoints: []
  search: null
  events: 0
  log: 6
  members: [group/seed-1, group/seed-2]
  settings: {}
open search:
  status: finished
  step: 60
  memo: ''
  best: {loss: 2.086613}
  checkpoints:
  - name: step-000030
    step: 30
    epoch: 5.0
    metrics: {loss: 2.086613}
    best: true
    averaged: false
    bytes: 56349
    path: runs/search/trial-000/checkpoints/step-000030
  search:
    metric: loss
    space: {lr: '0.01..0.04:log', dropout: '0.1,0.2'}
    best:
      number: 0
      state: COMPLETE
      params: {lr: 0.016, dropout: 0.04}
      value: 2.086613
      run: runs/search/trial-000
      error: null
    trials:
    - number: 0
      state: COMPLETE
      params: {lr: 0.016, dropout: 0.04}
      value: 2.086613
      run: runs/search/trial-000
      error: null
    - number: 1
      state: COMPLETE
      params: {lr: 0.015417126266633155, dropout: 0.1}
      value: 2.087724
      run: runs/search/trial-001
      error: null
    importances: {}
  events: 3
  log: 8
  members: [search/trial-000, search/trial-001]
  settings:
    data: [data/words.tsv]
    valid: [data/words-test.tsv]
    test: []
    header: false
    encoding: null
    delimiter: null
    quotes: null
    skip_rows: null
    sheet: null
    source: '1'
    target: ['2']
    features: null
    time: null
    epochs: null
    steps: 30
    out: null
    allow: []
    memo: ''
    track: []
    source_units: char
    target_units: word
    vocab_size: null
    max_row_tokens: 1024
    add_tokens: []
    prefix: null
    model: tiny
    encoder_layers: 1
    decoder_layers: 1
    width: 16
    ffn_width: 16
    heads: 2
    norm: pre
    tie: all
    activation: relu
    tokenizer: null
    special_tokens: []
    source_language: null
    target_language: null
    lora: null
    optimizer: muon
    adam_betas: [0.9, 0.98]
    adam_eps: 1.0e-08
    lr: 0.016
    schedule: wsd
    warmup: 10
    warmup_from: 0.0
    batch_tokens: 128
    batch_size: null
    dropout: 0.04
    attention_dropout: null
    activation_dropout: null
    join_rows: 0.0
    label_smoothing: 0.1
    weight_decay: 0.1
    clip_norm: 1.0
    average: false
    seed: 1
    metric: [loss]
    patience: null
    eval_every: '30'
    valid_rows: 2000
    rouge_units: word
    save_every: 5m
    keep: 1
    keep_best: 1
    keep_steps: null
    beam: 4
    max_length: null
    length_penalty: 1.0
    no_repeat_ngram: 0
    device: cpu
    precision: fp32
    devices: null
    rank_timeout: 10m
    micro_batch_tokens: 2048
    activation_checkpointing: false
predict finished:
- - {prediction: m a ŋ n a ŋ, score: -0.070996}
  - {prediction: k a ŋ n a ŋ, score: -0.623154}
- - {prediction: m i ŋ n o, score: -0.080166}
  - {prediction: m i n o n o, score: -0.622202}
- - {prediction: m i ŋ n a, score: -0.078445}
  - {prediction: m a ŋ n a, score: -0.727862}
- - {prediction: n o ŋ, score: -0.066778}
  - {prediction: n o ŋ k o, score: -0.789609}
predict phrases-7654c0:
- - {prediction: cat green cat green, score: -0.576037}
  - {prediction: green cat green, score: -0.576667}
- - {prediction: cat cat cat cat, score: -1.173119}
  - {prediction: cat cat cat, score: -1.184432}
- - {prediction: '#@name# cat green green', score: -0.485939}
  - {prediction: '#@name# cat green', score: -0.489038}
- - {prediction: green, score: -0.562556}
  - {prediction: sits green, score: -0.571038}
predict features:
- - {prediction: aaaed, score: -0.692852}
  - {prediction: aaled, score: -0.699261}
- - {prediction: aaas, score: -0.776102}
  - {prediction: aals, score: -0.795702}
- - {prediction: aaaaed, score: -0.739937}
  - {prediction: aaaled, score: -0.742993}
- - {prediction: aaaas, score: -0.836602}
  - {prediction: aaals, score: -0.846164}
predict lora:
- - {prediction: '#@name# red', score: -1.396887}
  - {prediction: '#@name#', score: -1.489847}
- - {prediction: '#@name# red', score: -1.391681}
  - {prediction: '#@name#', score: -1.482341}
- - {prediction: '#@name# red', score: -1.08828}
  - {prediction: '#@name# cat', score: -1.134077}
- - {prediction: '#@name# red', score: -1.23321}
  - {prediction: '#@name# cat', score: -1.253376}
predict fairseq:
- - {prediction: green cat sits, score: -0.295489}
  - {prediction: green cat, score: -0.538686}
- - {prediction: cat sits, score: -0.214619}
  - {prediction: cat cat sits, score: -0.531001}
- - {prediction: 'green #@name# cat', score: -0.211017}
  - {prediction: green cat, score: -0.640234}
- - {prediction: sits green, score: -0.247136}
  - {prediction: sits green sits, score: -0.546593}
predict group:
- - {prediction: a a a a ŋ ŋ ŋ ŋ ŋ ŋ ŋ, score: -1.783655}
  - {prediction: a a a a ŋ ŋ ŋ ŋ ŋ ŋ, score: -1.785603}
- - {prediction: n n ŋ ŋ ŋ, score: -1.878221}
  - {prediction: k ŋ ŋ ŋ ŋ, score: -1.880683}
- - {prediction: '', score: -1.860389}
  - {prediction: n n ŋ, score: -1.915424}
- - {prediction: n n ŋ ŋ ŋ, score: -1.882726}
  - {prediction: n n n ŋ ŋ, score: -1.884838}
predict search:
- - {prediction: a a a a a a a a a a a a, score: -1.63553}
  - {prediction: a a a a a a a a a a a a a, score: -1.63881}
- - {prediction: '', score: -1.709416}
  - {prediction: a a a a a a, score: -1.724731}
- - {prediction: a a a a a a a a a a a a, score: -1.668245}
  - {prediction: a a a a a a, score: -1.66892}
- - {prediction: '', score: -1.702042}
  - {prediction: a a a a a a, score: -1.736983}
predict the CTranslate2 export:
- - {prediction: m a ŋ n a ŋ, score: -0.061843}
  - {prediction: k a ŋ n a ŋ, score: -0.614034}
- - {prediction: m i ŋ n o, score: -0.070447}
  - {prediction: m a ŋ n o, score: -0.724663}
- - {prediction: m i ŋ n a, score: -0.068784}
  - {prediction: m a ŋ n a, score: -0.718278}
- - {prediction: n o ŋ, score: -0.058015}
  - {prediction: n o ŋ k o, score: -0.780125}
evaluate features: {accuracy: 0.0, ser: 70.0, chrf: 7.0833, loss: 1.008384}
evaluate lora: {accuracy: 0.0, ser: 90.9091, chrf: 18.1257, loss: 2.117157}
fairseq generate:
- [H-0, -0.4263011359129326, green cat sits]
- [H-1, -0.30962930944615924, cat sits]
- [H-2, -0.30443302563299035, 'green #@name# cat']
- [H-3, -0.3565412464322087, sits green]
serve features:
  model: features@step-300
  predictions:
  - prediction: aaaaed
    score: -0.733665
    nbest:
    - {prediction: aaaaed, score: -0.733665}
    - {prediction: aaaled, score: -0.737729}
    cut: false
  - prediction: aaed
    score: -0.580156
    nbest:
    - {prediction: aaed, score: -0.580156}
    - {prediction: aled, score: -0.598561}
    cut: false
dashboard: {/: 200, /boards: 200, '/compare?run=finished&run=group&run=search': 200, '/run?name=finished': 200, '/run?name=phrases-7654c0': 200,
  '/run?name=features': 200, '/run?name=lora': 200, '/run?name=fairseq': 200, '/run?name=group': 200, '/run?name=search': 200}
retype finished:
  finished:
    status: finished
    step: 300
    losses: []
extend finished:
  finished:
    status: finished
    step: 310
    losses:
    - {event: train, step: 310, loss: 0.353575, objective: 0.797385}
    - {event: valid, step: 310, loss: 0.074563}
    - {event: valid, step: 310, loss: 0.075604}
resume stopped:
  phrases-7654c0:
    status: finished
    step: 160
    losses:
    - {event: train, step: 160, loss: 1.277667, objective: 1.717597}
    - {event: valid, step: 160, loss: 0.842409}
    - {event: valid, step: 160, loss: 0.854493}
retype stopped:
  phrases-7654c0:
    status: finished
    step: 160
    losses:
    - {event: train, step: 160, loss: 1.277667, objective: 1.717597}
    - {event: valid, step: 160, loss: 0.842409}
    - {event: valid, step: 160, loss: 0.854493}
extend features:
  features:
    status: finished
    step: 305
    losses:
    - {event: train, step: 305, loss: 0.941269, objective: 1.288833}
    - {event: valid, step: 305, loss: 0.906133}
extend lora:
  lora:
    status: finished
    step: 155
    losses:
    - {event: train, step: 155, loss: 2.186271, objective: 2.186271}
    - {event: valid, step: 155, loss: 2.117296}
    - {event: valid, step: 155, loss: 2.125141}
extend fairseq:
  fairseq:
    status: finished
    step: 110
    losses:
    - {event: train, step: 110, loss: 0.490289, objective: 0.935624}
    - {event: valid, step: 110, loss: 0.416499, objective: 0.893991}
extend group:
  group/seed-1:
    status: finished
    step: 35
    losses:
    - {event: train, step: 35, loss: 2.093145, objective: 2.284797}
    - {event: valid, step: 35, loss: 2.077515}
  group/seed-2:
    status: finished
    step: 35
    losses:
    - {event: train, step: 35, loss: 2.0266, objective: 2.222888}
    - {event: valid, step: 35, loss: 2.031996}
add a seed:
  group/seed-1:
    status: finished
    step: 30
    losses: []
  group/seed-2:
    status: finished
    step: 30
    losses: []
  group/seed-3:
    status: finished
    step: 30
    losses:
    - {event: valid, step: 0, loss: 4.235835}
    - {event: train, step: 30, loss: 2.482576, objective: 2.618815}
    - {event: valid, step: 30, loss: 2.082329}
add a trial:
  earlier:
  - number: 0
    state: COMPLETE
    params: {lr: 0.016, dropout: 0.04}
    value: 2.086613
    run: runs/search/trial-000
    error: null
  - number: 1
    state: COMPLETE
    params: {lr: 0.015417126266633155, dropout: 0.1}
    value: 2.087724
    run: runs/search/trial-001
    error: null
  states: [COMPLETE, COMPLETE, COMPLETE]
list boards:
- {name: words, metric: ser, examples: 4, submissions: 2}
show the board:
- rank: 1
  run: finished
  checkpoint: step-000300
  number: 2
  models:
  - {run: finished, id: 6c0eec8773a94adeb4849920d132a9ab, checkpoint: step-000300, sha256: 5ab55f8d9c54c373047631c32598b8aa627dc6f1416a0f04a594418444bb3635}
  metrics: {ser: 0.0, accuracy: 100.0}
  signatures: {ser: 'nrefs:1|case:mixed|norm:nfc|unit:word', accuracy: 'nrefs:1|case:mixed|norm:nfc'}
  decoding: {beam: 2, max_length: null, length_penalty: 1.0, no_repeat_ngram: 0, sample: false, temperature: 1.0, top_p: 1.0,
    seed: null, by_sentence: false, postprocess: null}
  postprocess_sha256: null
  memo: a narrow beam
  submitted: '2026-12-27T13:50:43+00:00'
  predictions: runs/boards/words/submissions/0002/predictions.jsonl
  score: 0.0
- rank: 2
  run: group/seed-1+group/seed-2
  checkpoint: step-000030+step-000030
  number: 1
  models:
  - {run: group/seed-1, id: d4bd6ba6d8134ea19f8a894290905b99, checkpoint: step-000030, sha256: 8777d64ff7e5b2383b4239963ea938172c64a780f213145be033dddb7d5cc5fb}
  - {run: group/seed-2, id: 163b377de3664f6e9549e0b776f9b8b2, checkpoint: step-000030, sha256: 7c320c20869ccf40efba37f74ca9d8948b3cf440a373599eaa5e599d379a616f}
  metrics: {ser: 110.5263, accuracy: 0.0}
  signatures: {ser: 'nrefs:1|case:mixed|norm:nfc|unit:word', accuracy: 'nrefs:1|case:mixed|norm:nfc'}
  decoding: {beam: 4, max_length: null, length_penalty: 1.0, no_repeat_ngram: 0, sample: false, temperature: 1.0, top_p: 1.0,
    seed: null, by_sentence: false, postprocess: null}
  postprocess_sha256: null
  memo: ''
  submitted: '2026-12-27T13:50:42+00:00'
  predictions: runs/boards/words/submissions/0001/predictions.jsonl
  score: 110.5263
submit:
- rank: 1
  number: 2
  run: finished
  checkpoint: step-000300
  metrics: {ser: 0.0, accuracy: 100.0}
  models:
  - {run: finished, id: 6c0eec8773a94adeb4849920d132a9ab, checkpoint: step-000300, sha256: 5ab55f8d9c54c373047631c32598b8aa627dc6f1416a0f04a594418444bb3635}
  memo: a narrow beam
- rank: 2
  number: 1
  run: group/seed-1+group/seed-2
  checkpoint: step-000030+step-000030
  metrics: {ser: 110.5263, accuracy: 0.0}
  models:
  - {run: group/seed-1, id: d4bd6ba6d8134ea19f8a894290905b99, checkpoint: step-000030, sha256: 8777d64ff7e5b2383b4239963ea938172c64a780f213145be033dddb7d5cc5fb}
  - {run: group/seed-2, id: 163b377de3664f6e9549e0b776f9b8b2, checkpoint: step-000030, sha256: 7c320c20869ccf40efba37f74ca9d8948b3cf440a373599eaa5e599d379a616f}
  memo: ''
- rank: 3
  number: 3
  run: search/trial-000
  checkpoint: step-000030
  metrics: {ser: 121.0526, accuracy: 0.0}
  models:
  - {run: search/trial-000, id: 444ead06394a49ca93946a9d56f5a733, checkpoint: step-000030, sha256: a9d3bed12176dc4d185d8aaaa1760651775622ce488483d42ed16ab8193fc5e8}
  memo: lr 0.016, dropout 0.04 (the automatic plan)
start from finished:
- {event: valid, step: 0, loss: 0.074598}
