# All four motion models swap places. The low drone steers round the others; the high one flies over.
version: 1
defaults: {driver: suggestion}
agents:
  - {name: rover, x: -5, y: 0, goal: [5, 0], height: 0.4}
  - {name: omni, model: holonomic, x: 0, y: -5, theta: 1.57, goal: [0, 5], height: 0.3, max_accel: 2}
  - name: car
    model: bicycle
    x: 5
    y: 0
    theta: 3.14
    goal: [-5, 0]
    footprint: [[0.45, 0.22], [-0.45, 0.22], [-0.45, -0.22], [0.45, -0.22]]
    height: 0.35
  - {name: low, model: drone, x: 0, y: 5, z: 0.2, theta: -1.57, goal: [0, -5]}
  - {name: high, model: drone, x: -4, y: -4, z: 1.5, theta: 0.79, goal: [4, 4], max_speed: 1.5}
