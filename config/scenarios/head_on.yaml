# Two robots drive straight at each other. Nothing steers them, so they touch after 2.25 s.
# With "driver: filter" in the defaults, they avoid each other.
version: 1
defaults: {driver: command, command: [1.0, 0.0]}
agents:
  - {name: robot1, x: -2.5, y: 0, theta: 0}
  - {name: robot2, x: 2.5, y: 0, theta: 3.141592653589793}
