# Two robots with lidars wait for commands in a mapped warehouse, among self-driving carts.
version: 1
map: maps/warehouse.yaml
agents:
  - {name: robot1, x: -9, y: -1, theta: 0, lidar: {beams: 360, range: 10, rate: 10}}
  - {name: robot2, x: -9, y: 1, theta: 0, lidar: {beams: 360, range: 10, rate: 10}}
crowds:
  - {name: cart, count: 8, layout: random, max_speed: 0.5}
