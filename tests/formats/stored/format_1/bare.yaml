# Frozen: a structure with no numbers yet, as a person writes it. Never edit this file.
chance:
  blight: {}
  aphids: {states: [none, few, many], given: [blight]}
