name: Orchard survey

params:
  strength: 2

chance:
  blight:
    counts: {yes: strength + 3.82546, no: 4.17454}
    prior: 1
    expected: yes
  aphids:
    states: [none, few, many]
    given: [blight]
    counts:
      yes: {none: 0, few: 1, many: 2.82546}
      no: {none: 3, few: 1, many: 0.17454}
    prior: 1
    expected: yes
  hail:
    counts: {yes: 2, no: 6}
    prior: 1
  sugar:
    given: [blight]
    normal:
      yes: {mean: 10.3142059, sd: 1.256991, n: 5.82546}
      no: {mean: 12.9474898, sd: 0.7619354, n: 6.17454}
  fails:
    noisy_or:
      leak: 0.3616096
      causes:
        blight: 0.5437855
