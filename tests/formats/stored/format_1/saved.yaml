name: Orchard
description: |
  Will the crop fail?
  And should we spray?

params:
  mould: 20%
  accuracy: {value: 9/10, min: 0.5, max: 1}
  price: 1e2

chance:
  blight: mould
  hail: 1e-1
  weather:
    label: The spring's weather
    note: From March to May.
    source: The farm's diary
    p: {dry: 1/2, wet: 30%, frosty: rest}
    state_labels: {wet: Wet and mild}
    position: [120, -40.5]
  soil:
    p: {sand: 0.3333, loam: 0.3333, clay: 0.3333}
  aphids:
    states: [none, few, many]
    given: [weather, blight]
    table:
      dry, _: {none: 0.25, many: rest}
      wet | frosty, yes: {none: 0.5, few: 0.3, many: 0.2}
      frosty, no: none
      else: {none: 0.6, few: 0.4}
  leaf_test:
    given: [blight]
    table:
      yes: accuracy
      no: 1 - accuracy
  bark_test:
    given: [blight]
    table:
      yes: accuracy
      no: 1 - accuracy
  north_gate:
    given: [hail]
    table:
      yes: 50%
      else: 5%
  south_gate:
    given: [hail]
    table:
      yes: 50%
      else: 5%
  stock:
    states: [old, new]
    counts: {old: 29, new: 69}
    prior: 1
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
      causes:
        blight: 50%
        weather=frosty: 40%
        weather=wet: 10%
  scarred:
    noisy_or:
      leak: no
      causes:
        hail: 0.8
  drop:
    states: [slight, some, heavy]
    noisy_max:
      leak: {slight: rest, some: 10%}
      causes:
        hail: {some: rest, heavy: 70%}
        aphids=few | many: {slight: rest, some: 50%}
  curl:
    states: [bad, mild, flat]
    noisy_max:
      order: [flat, mild, bad]
      leak: flat
      causes:
        blight: {bad: 20%, mild: 30%, flat: rest}
        hail: mild
  rows:
    p: {1: 1/4, 2: 1/4, 010: 1/2}
  age:
    bins: [5, 20]
    p: {<5: 0.2, 5..20: 0.5, '>=20': 0.3}
  girth:
    states: [thin, fair, stout]
    bins: [10, 30]
    p: {thin: 0.1, fair: 0.6, stout: 0.3}
  acidity:
    states: [sour, sweet]
    bins: [0, 7, 14]
    p: {sour: 0.75, sweet: 0.25}
  market:
    p: {'Paris, Texas': 10%, else: 20%, '>far': 30%, 北京: 40%}
  sold out:
    given: [market, age]
    table:
      '"Paris, Texas", _': 90%
      '"else", ">=20"': 50%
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
  net:
    options: [yes, no]
    knows: [leaf_test]
  treat:
    options: [wait, spray, fell]
    knows: [bark_test]

utilities:
  netting: -3 if net else 0
  crop:
    given: [treat, blight]
    table:
      wait, no: price
      spray, _: 70% * price
      fell, yes: 20
      else: -50
  subsidy: abs(-rows) + sqrt(16) + exp(1) + log(5) + log2(8) + log10(1000) + floor(2.7) + ceil(2.2)
    + round(2.5) + logistic(1) + (7 if rows <= 1 else 0) + (11 if rows < 10 and soil == clay else
    0)
memory: limited

scenarios:
  positive:
    note: One test has come back.
    observe: {leaf_test: yes}
    expect: {blight=yes: 9/13}
    expect_choice: {net: no}
  survey:
    params: {mould: 30%}
    observe: {aphids: [few, many], weather: not frosty, sugar: 11.5, age: 12}
    likelihood:
      fails: {yes: 4, no: 1}
    do: {hail: yes}
  both:
    params: {price: 200}
    observe: {leaf_test: yes, bark_test: yes}
    do: {net: no}
    expect: {blight=yes: 0.953, scarred=yes: 8%}
    expect_utility: 171.4
    expect_choice: {treat: spray}
