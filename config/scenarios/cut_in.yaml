# A slower car cuts in ahead of `ego`, which starts at 20 m/s and is yours to drive.
# A planner passes if it brakes in time and then drives on. Run it for 25 s.
dt: 0.05
roads:
  - {center: [[0, 0], [800, 0]], lanes: 2}
agents:
  - name: ego
    model: bicycle
    footprint: [[2.25, 0.9], [-2.25, 0.9], [-2.25, -0.9], [2.25, -0.9]]
    l_f: 1.35
    l_r: 1.35
    max_speed: 20
    max_accel: 6
    command: [20, 0]  # until a planner speaks
    lane: {index: 0, at: 10, start_speed: 20}
    goal: [280, -1.75]
    goal_tolerance: 5
    lidar: {range: 80}
  - name: cutter
    driver: lane
    lane: {index: 1, at: 70, speed: 12, start_speed: 12, change_time: 2, overtakes: false}
triggers:
  - name: cut_in
    when: {agent: cutter, within: 28, of: ego}
    do: {action: change_lane, direction: right, force: true}
expectations:
  - {kind: happens, event: lane_change_done, agents: [cutter], name: the car cuts in}
  - no_collision
  - {kind: clearance, agents: [ego], at_least: 1}
  - {kind: goals, agents: [ego], by: 25}
