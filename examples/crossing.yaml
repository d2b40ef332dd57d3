agents:
  - {name: robot1, x: 0, y: 0, goal: [4, 0]}
  - {name: walker, x: 2, y: -2, theta: 1.57, command: [0.5, 0]}
expectations:
  - no_collision
  - {kind: clearance, agents: [robot1], at_least: 0.02}
  - {kind: goals, by: 20, name: robot1 arrives in time}
