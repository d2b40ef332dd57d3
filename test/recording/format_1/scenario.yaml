version: 1
dt: 0.05
seed: 11
integrator: exact
avoidance: {method: orca, range: 3, horizon: 2, max_neighbors: 8, margin: 0.05}
contacts: {continuous: true, response: pass, wall_response: stop, near_miss: 0.1}
map: {grid: [[0, 100, -1], [0, 0, 50]], resolution: 0.5, origin: [-8, 6, 0.25], unknown: blocked}
walls:
  - [[-7, -7], [7, -7]]
  - {points: [[6, -3], [7, -3], [7, -2]], closed: true}
defaults: {radius: 0.25, max_speed: 1.0, max_ang_vel: 3.0}
agents:
  - name: east
    x: -0.4
    command: [0.8, 0]
    lidar: {beams: 8, range: 5, noise: 0.01}
    odometry: {linear_drift: 0.02, angular_drift: 0.01}
  - name: west
    x: 0.4
    theta: 3.141592653589793
    command: [0.5, 0]
    footprint: [[0.2, 0.1], [-0.2, 0.1], [-0.2, -0.1], [0.2, -0.1]]
    max_accel: 4
  - {name: walker, x: 0, y: 3, goal: [0.4, 3], driver: suggestion}
crowds:
  - {name: cart, count: 3, layout: circle, center: [0, -4]}
expectations:
  - no_collision
  - {kind: collision, agents: [east, west], by: 1}
  - {kind: clearance, agents: [walker], at_least: 0.5}
  - {kind: goals, agents: [walker], by: 1, name: the walker arrives}
