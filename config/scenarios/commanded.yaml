# 200 robots with topics of their own, robot_0 to robot_199, wait for commands. Each has a goal.
version: 1
crowds:
  - name: robot
    count: 200
    driver: command
    topics: true
    yields: true  # its planner follows suggested_vel, so the others can count on it
