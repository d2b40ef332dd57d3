# 100 rectangular robots carry goods through single-lane, one-way aisles, among six people.
version: 1
dt: 0.1
walls:
  - [[0, 0], [58, 0], [58, 29], [0, 29], [0, 0]]
  - {closed: true, points: [[10, 3.9], [21, 3.9], [21, 5.1], [10, 5.1]]}
  - {closed: true, points: [[23.5, 3.9], [34.5, 3.9], [34.5, 5.1], [23.5, 5.1]]}
  - {closed: true, points: [[37, 3.9], [48, 3.9], [48, 5.1], [37, 5.1]]}
  - {closed: true, points: [[10, 6.4], [21, 6.4], [21, 7.6], [10, 7.6]]}
  - {closed: true, points: [[23.5, 6.4], [34.5, 6.4], [34.5, 7.6], [23.5, 7.6]]}
  - {closed: true, points: [[37, 6.4], [48, 6.4], [48, 7.6], [37, 7.6]]}
  - {closed: true, points: [[10, 8.9], [21, 8.9], [21, 10.1], [10, 10.1]]}
  - {closed: true, points: [[23.5, 8.9], [34.5, 8.9], [34.5, 10.1], [23.5, 10.1]]}
  - {closed: true, points: [[37, 8.9], [48, 8.9], [48, 10.1], [37, 10.1]]}
  - {closed: true, points: [[10, 11.4], [21, 11.4], [21, 12.6], [10, 12.6]]}
  - {closed: true, points: [[23.5, 11.4], [34.5, 11.4], [34.5, 12.6], [23.5, 12.6]]}
  - {closed: true, points: [[37, 11.4], [48, 11.4], [48, 12.6], [37, 12.6]]}
  - {closed: true, points: [[10, 13.9], [21, 13.9], [21, 15.1], [10, 15.1]]}
  - {closed: true, points: [[23.5, 13.9], [34.5, 13.9], [34.5, 15.1], [23.5, 15.1]]}
  - {closed: true, points: [[37, 13.9], [48, 13.9], [48, 15.1], [37, 15.1]]}
  - {closed: true, points: [[10, 16.4], [21, 16.4], [21, 17.6], [10, 17.6]]}
  - {closed: true, points: [[23.5, 16.4], [34.5, 16.4], [34.5, 17.6], [23.5, 17.6]]}
  - {closed: true, points: [[37, 16.4], [48, 16.4], [48, 17.6], [37, 17.6]]}
  - {closed: true, points: [[10, 18.9], [21, 18.9], [21, 20.1], [10, 20.1]]}
  - {closed: true, points: [[23.5, 18.9], [34.5, 18.9], [34.5, 20.1], [23.5, 20.1]]}
  - {closed: true, points: [[37, 18.9], [48, 18.9], [48, 20.1], [37, 20.1]]}
  - {closed: true, points: [[10, 21.4], [21, 21.4], [21, 22.6], [10, 22.6]]}
  - {closed: true, points: [[23.5, 21.4], [34.5, 21.4], [34.5, 22.6], [23.5, 22.6]]}
  - {closed: true, points: [[37, 21.4], [48, 21.4], [48, 22.6], [37, 22.6]]}
  - {closed: true, points: [[10, 23.9], [21, 23.9], [21, 25.1], [10, 25.1]]}
  - {closed: true, points: [[23.5, 23.9], [34.5, 23.9], [34.5, 25.1], [23.5, 25.1]]}
  - {closed: true, points: [[37, 23.9], [48, 23.9], [48, 25.1], [37, 25.1]]}
zones:
  - {kind: one_way, direction: 0, points: [[10, 5.1], [48, 5.1], [48, 6.4], [10, 6.4]]}
  - {kind: one_way, direction: 3.14, points: [[10, 7.6], [48, 7.6], [48, 8.9], [10, 8.9]]}
  - {kind: one_way, direction: 0, points: [[10, 10.1], [48, 10.1], [48, 11.4], [10, 11.4]]}
  - {kind: one_way, direction: 3.14, points: [[10, 12.6], [48, 12.6], [48, 13.9], [10, 13.9]]}
  - {kind: one_way, direction: 0, points: [[10, 15.1], [48, 15.1], [48, 16.4], [10, 16.4]]}
  - {kind: one_way, direction: 3.14, points: [[10, 17.6], [48, 17.6], [48, 18.9], [10, 18.9]]}
  - {kind: one_way, direction: 0, points: [[10, 20.1], [48, 20.1], [48, 21.4], [10, 21.4]]}
  - {kind: one_way, direction: 3.14, points: [[10, 22.6], [48, 22.6], [48, 23.9], [10, 23.9]]}
tasks:
  load_time: 2
  stations:
    - {name: west1, x: 1, y: 2.5, role: drop}
    - {name: west2, x: 1, y: 6.5, role: drop}
    - {name: west3, x: 1, y: 10.5, role: drop}
    - {name: west4, x: 1, y: 14.5, role: drop}
    - {name: west5, x: 1, y: 18.5, role: drop}
    - {name: west6, x: 1, y: 22.5, role: drop}
    - {name: west7, x: 1, y: 26.5, role: drop}
    - {name: east1, x: 57, y: 2.5, role: drop}
    - {name: east2, x: 57, y: 6.5, role: drop}
    - {name: east3, x: 57, y: 10.5, role: drop}
    - {name: east4, x: 57, y: 14.5, role: drop}
    - {name: east5, x: 57, y: 18.5, role: drop}
    - {name: east6, x: 57, y: 22.5, role: drop}
    - {name: east7, x: 57, y: 26.5, role: drop}
    - {name: A1, x: 15.5, y: 5.75, role: pick}
    - {name: A2, x: 15.5, y: 8.25, role: pick}
    - {name: A3, x: 15.5, y: 10.75, role: pick}
    - {name: A4, x: 15.5, y: 13.25, role: pick}
    - {name: A5, x: 15.5, y: 15.75, role: pick}
    - {name: A6, x: 15.5, y: 18.25, role: pick}
    - {name: A7, x: 15.5, y: 20.75, role: pick}
    - {name: A8, x: 15.5, y: 23.25, role: pick}
    - {name: B1, x: 29, y: 5.75, role: pick}
    - {name: B2, x: 29, y: 8.25, role: pick}
    - {name: B3, x: 29, y: 10.75, role: pick}
    - {name: B4, x: 29, y: 13.25, role: pick}
    - {name: B5, x: 29, y: 15.75, role: pick}
    - {name: B6, x: 29, y: 18.25, role: pick}
    - {name: B7, x: 29, y: 20.75, role: pick}
    - {name: B8, x: 29, y: 23.25, role: pick}
    - {name: C1, x: 42.5, y: 5.75, role: pick}
    - {name: C2, x: 42.5, y: 8.25, role: pick}
    - {name: C3, x: 42.5, y: 10.75, role: pick}
    - {name: C4, x: 42.5, y: 13.25, role: pick}
    - {name: C5, x: 42.5, y: 15.75, role: pick}
    - {name: C6, x: 42.5, y: 18.25, role: pick}
    - {name: C7, x: 42.5, y: 20.75, role: pick}
    - {name: C8, x: 42.5, y: 23.25, role: pick}
crowds:
  - name: robot
    count: 100
    driver: fleet
    footprint: [[0.4, 0.28], [0.4, -0.28], [-0.4, -0.28], [-0.4, 0.28]]
    max_speed: 1.3
    max_accel: 1.5
  - name: person
    count: 6
    radius: 0.28
    area: [10, 0.5, 48, 3]
    wander: {places: [[5, 1], [22, 1], [36, 1], [53, 1], [4, 28], [54, 28]], wait: 5}
