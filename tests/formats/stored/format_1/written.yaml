# Frozen: a model as a person writes it, with every feature of format 1. Never edit this file.
format: 1
name: Orchard
description: |
  Will the crop fail?
  And should we spray?

params:
  mould: 20%
  accuracy: {value: 9/10, min: 0.5, max: 100%}
  price: 1e2

chance:
  blight: mould
  hail: {p: 1e-1}
  weather:
    label: The spring's weather
    note: From March to May.
    source: The farm's diary
    position: [120, -40.5]
    state_labels: {wet: Wet and mild}
    p: {dry: 1/2, wet: 30%, frosty: rest}
  soil:
    states: [sand, loam, clay]
    p: [0.3333, 0.3333, 0.3333]        # rescaled
  aphids:
    given: [weather, blight]
    states: [none, few, many]
    table:
      weather=dry, _: {none: 0.25, many: rest}
      WET | frosty, true: [0.5, 0.3, 0.2]
      frosty, no: none
      else: {none: "0.6", few: 0.4}
  leaf_test: {given: [blight], table: &test {yes: accuracy, no: 1 - accuracy}}
  bark_test: {given: [blight], table: *test}
  north_gate: &gate {given: [hail], table: {yes: 50%, "else": 5%}}
  south_gate: *gate
  stock:
    counts: {old: 29, new: 69}
  canker:
    given: [stock, soil]
    counts:
      old, sand | loam: {yes: 4, no: 14}
      old, clay: {yes: 2.5, no: 0}
      else: {yes: 0, no: 38}
    prior: {yes: 0.5, no: 1.5}
    expected: yes
  bees:
    counts: {yes: 3, no: 1}
    prior: 0
  fails:
    noisy_or:
      leak: 1%
      causes: {blight: 50%, weather=frosty: 40%, weather=wet: 10%}
  scarred:
    noisy_or:
      causes: {hail: 0.8}
  drop:
    states: [slight, some, heavy]
    noisy_max:
      leak: {some: 10%, slight: rest}
      causes:
        hail: {heavy: 70%, some: rest}
        aphids=few | many: {some: 50%, slight: rest}
  curl:
    states: [bad, mild, flat]
    noisy_max:
      order: [flat, mild, bad]
      causes: {blight: {bad: 20%, mild: 30%, flat: rest}, hail: mild}
  rows: {p: {1: 1/4, 2: 1/4, 010: 1/2}}
  age: {bins: [5, 20], p: [0.2, 0.5, 0.3]}
  girth: {states: [thin, fair, stout], bins: [10, 30], p: [0.1, 0.6, 0.3]}
  acidity: {states: [sour, sweet], bins: [0, 7, 14], p: [0.75, 0.25]}
  market:
    p: {'"Paris, Texas"': 10%, '"else"': 20%, '>far': 30%, 北京: 40%}
  sold out:
    given: [market, age]
    table:
      '"Paris, Texas", _': 90%
      '"else", >=20': 50%
      '>far | 北京, <5': 25%
      else: 60%
  worry:
    is: (aphids > "none" and not hail) or weather in (wet, frosty) and soil not in (sand, loam)
  graded:
    states: [cider, table]
    is: '"table" if node("sold out") and aphids != many else cider'
  after_ladybirds:
    states: [none, few, many]
    is: min(aphids, few)
  alarms:
    states: [0, 1, 2, 3]
    is: count(blight, hail, rows >= 2)
  crates:
    bins: [4, 10]
    is: max(rows ** 2 // 3, 2 * rows + 1) - rows / 2
  sugar:
    given: [blight]
    normal:
      yes: {mean: 10, sd: 2, n: 40}
      no: {mean: 13, sd: 1.5}

decisions:
  net: {knows: [leaf_test]}
  treat: {options: [wait, spray, fell], knows: [bark_test]}

memory: limited

utilities:
  netting: -3 if net else 0
  crop:
    given: [treat, blight]
    table:
      wait, no: price
      spray, _: 70% * price
      fell, yes: 20
      else: -50
  subsidy:
    is: >-
      abs(-rows) + sqrt(16) + exp(1) + log(5) + log2(8) + log10(1000)
      + floor(2.7) + ceil(2.2) + round(2.5) + logistic(1) + (7 if rows <= 1 else 0)
      + (11 if rows < 10 and soil == clay else 0)

scenarios:
  positive:
    note: One test has come back.
    observe: {leaf_test: yes}
    expect: {blight=yes: 9/13}
    expect_choice: no
  survey:
    observe: {aphids: [few, many], weather: not frosty, sugar: 11.5, age: 12}
    likelihood: {fails: {yes: 4, no: 1}}
    do: {hail: yes}
    params: {mould: 30%}
  both:
    observe: {leaf_test: yes, bark_test: yes}
    params: {price: 200}
    do: {net: no}
    expect: {blight=yes: 0.953, scarred=yes: 8%}
    expect_choice: {treat: spray}
    expect_utility: 171.4
