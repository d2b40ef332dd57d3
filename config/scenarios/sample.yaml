# robot1 waits for commands on robot1/cmd_vel, in a room where others drive to their goals.
version: 1
walls:
  - [[-10, -7], [10, -7], [10, 7], [-10, 7], [-10, -7]]
  - {points: [[-5, 2], [-3, 2], [-3, 4], [-5, 4]], closed: true}
  - {points: [[3, -4], [5, -4], [5, -2], [3, -2]], closed: true}
agents:
  - {name: robot1, x: 0, y: 0, theta: 0, lidar: {beams: 360, range: 10, rate: 10}}
  - {name: parked, x: 3.5, y: 0, theta: 1.57}
  - {name: walker, x: 8, y: 5.5, theta: 3.14, goal: [-8, 5.5], driver: suggestion, max_speed: 0.5}
crowds:
  - {count: 20, layout: random, max_speed: 0.5}
