# The car ahead of `ego` brakes at 8 m/s^2 from 20 m/s, stands for a moment, and drives on.
# `ego` is yours to drive, and can brake at only 6 m/s^2. Run it for 35 s.
dt: 0.05
roads:
  - {center: [[0, 0], [800, 0]], lanes: 1}
agents:
  - name: ego
    model: bicycle
    footprint: [[2.25, 0.9], [-2.25, 0.9], [-2.25, -0.9], [2.25, -0.9]]
    l_f: 1.35
    l_r: 1.35
    max_speed: 20
    max_accel: 6
    command: [20, 0]  # until a planner speaks
    lane: {at: 10, start_speed: 20}
    goal: [350, 0]
    goal_tolerance: 5
    lidar: {range: 80}
  - name: lead
    driver: lane
    lane: {at: 40, speed: 20, start_speed: 20}
triggers:
  - name: emergency
    when: {agent: lead, area: [160, -2, 800, 2]}
    do: {action: brake, deceleration: 8}
  - when: {after: emergency}
    delay: 6
    do: {action: set_speed, agent: lead, speed: 20}
expectations:
  - {kind: happens, event: emergency, name: the car ahead brakes}
  - no_collision
  - {kind: clearance, agents: [ego], at_least: 1}
  - {kind: goals, agents: [ego], by: 35}
