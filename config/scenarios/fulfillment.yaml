# 200 robots carry goods from the racks to six packing stations, among ten people.
version: 1
dt: 0.1
walls:
  - [[0, 0], [78, 0], [78, 46], [0, 46], [0, 0]]
  - {closed: true, points: [[18, 5], [33, 5], [33, 6], [18, 6]]}
  - {closed: true, points: [[18, 10], [33, 10], [33, 11], [18, 11]]}
  - {closed: true, points: [[18, 15], [33, 15], [33, 16], [18, 16]]}
  - {closed: true, points: [[18, 20], [33, 20], [33, 21], [18, 21]]}
  - {closed: true, points: [[18, 25], [33, 25], [33, 26], [18, 26]]}
  - {closed: true, points: [[18, 30], [33, 30], [33, 31], [18, 31]]}
  - {closed: true, points: [[18, 35], [33, 35], [33, 36], [18, 36]]}
  - {closed: true, points: [[18, 40], [33, 40], [33, 41], [18, 41]]}
  - {closed: true, points: [[37, 5], [52, 5], [52, 6], [37, 6]]}
  - {closed: true, points: [[37, 10], [52, 10], [52, 11], [37, 11]]}
  - {closed: true, points: [[37, 15], [52, 15], [52, 16], [37, 16]]}
  - {closed: true, points: [[37, 20], [52, 20], [52, 21], [37, 21]]}
  - {closed: true, points: [[37, 25], [52, 25], [52, 26], [37, 26]]}
  - {closed: true, points: [[37, 30], [52, 30], [52, 31], [37, 31]]}
  - {closed: true, points: [[37, 35], [52, 35], [52, 36], [37, 36]]}
  - {closed: true, points: [[37, 40], [52, 40], [52, 41], [37, 41]]}
  - {closed: true, points: [[56, 5], [71, 5], [71, 6], [56, 6]]}
  - {closed: true, points: [[56, 10], [71, 10], [71, 11], [56, 11]]}
  - {closed: true, points: [[56, 15], [71, 15], [71, 16], [56, 16]]}
  - {closed: true, points: [[56, 20], [71, 20], [71, 21], [56, 21]]}
  - {closed: true, points: [[56, 25], [71, 25], [71, 26], [56, 26]]}
  - {closed: true, points: [[56, 30], [71, 30], [71, 31], [56, 31]]}
  - {closed: true, points: [[56, 35], [71, 35], [71, 36], [56, 36]]}
  - {closed: true, points: [[56, 40], [71, 40], [71, 41], [56, 41]]}
tasks:
  load_time: 4
  stations:
    - {name: pack1, x: 1.5, y: 5.5, role: drop, capacity: 2}
    - {name: pack2, x: 1.5, y: 12.5, role: drop, capacity: 2}
    - {name: pack3, x: 1.5, y: 19.5, role: drop, capacity: 2}
    - {name: pack4, x: 1.5, y: 26.5, role: drop, capacity: 2}
    - {name: pack5, x: 1.5, y: 33.5, role: drop, capacity: 2}
    - {name: pack6, x: 1.5, y: 40.5, role: drop, capacity: 2}
    - {name: A1, x: 25.5, y: 6.5, role: pick}
    - {name: A2, x: 25.5, y: 11.5, role: pick}
    - {name: A3, x: 25.5, y: 16.5, role: pick}
    - {name: A4, x: 25.5, y: 21.5, role: pick}
    - {name: A5, x: 25.5, y: 26.5, role: pick}
    - {name: A6, x: 25.5, y: 31.5, role: pick}
    - {name: A7, x: 25.5, y: 36.5, role: pick}
    - {name: A8, x: 25.5, y: 41.5, role: pick}
    - {name: B1, x: 44.5, y: 6.5, role: pick}
    - {name: B2, x: 44.5, y: 11.5, role: pick}
    - {name: B3, x: 44.5, y: 16.5, role: pick}
    - {name: B4, x: 44.5, y: 21.5, role: pick}
    - {name: B5, x: 44.5, y: 26.5, role: pick}
    - {name: B6, x: 44.5, y: 31.5, role: pick}
    - {name: B7, x: 44.5, y: 36.5, role: pick}
    - {name: B8, x: 44.5, y: 41.5, role: pick}
    - {name: C1, x: 63.5, y: 6.5, role: pick}
    - {name: C2, x: 63.5, y: 11.5, role: pick}
    - {name: C3, x: 63.5, y: 16.5, role: pick}
    - {name: C4, x: 63.5, y: 21.5, role: pick}
    - {name: C5, x: 63.5, y: 26.5, role: pick}
    - {name: C6, x: 63.5, y: 31.5, role: pick}
    - {name: C7, x: 63.5, y: 36.5, role: pick}
    - {name: C8, x: 63.5, y: 41.5, role: pick}
crowds:
  - {name: robot, count: 200, driver: fleet, radius: 0.35, max_speed: 1.2, max_accel: 1.5}
  - name: person
    count: 10
    radius: 0.3
    wander: {places: [[9, 44], [9, 2], [35, 23], [54, 13], [75, 33]], wait: 10}
