# 10,000 agents on a floor of 200 m by 200 m, each driving itself to a random goal.
version: 1
dt: 0.1
crowds:
  - {count: 10000, layout: random, density: 0.25}
