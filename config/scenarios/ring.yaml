# Each agent drives itself to the far side of the ring, so all of them meet in the middle.
version: 1
crowds:
  - {count: 24, layout: circle, circle_radius: 6}
