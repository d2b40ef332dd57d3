# Cars and lorries on a three-lane loop. They brake for `robot1` and overtake it; it stands until told.
version: 1
roads:
  - name: highway
    lanes: 3
    closed: true
    center: [[0, 0], [150, 0], [300, 0], [375, 20], [430, 75], [450, 150], [430, 225], [375, 280],
             [300, 300], [200, 300], [100, 275], [0, 260], [-100, 275], [-200, 300], [-300, 300],
             [-375, 280], [-430, 225], [-450, 150], [-430, 75], [-375, 20], [-300, 0], [-150, 0]]
agents:
  - name: robot1
    model: bicycle
    footprint: [[2.25, 0.9], [-2.25, 0.9], [-2.25, -0.9], [2.25, -0.9]]
    max_speed: 40
    max_accel: 8
    lane: {index: 0, at: 0}
    lidar: {beams: 360, range: 80, rate: 10}
crowds:
  - name: car
    count: 42
    driver: lane
    lane: {start_speed: 15}
    randomize: {lane.speed: [20, 33]}
  - name: lorry
    count: 6
    driver: lane
    footprint: [[6, 1.25], [-6, 1.25], [-6, -1.25], [6, -1.25]]
    lane: {index: 0, speed: 18, start_speed: 15, accel: 1, friction: 0.6}
