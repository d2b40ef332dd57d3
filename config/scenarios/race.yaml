# Twenty cars race for three laps. The grid and the cars' size follow the track, so any other
# centre line can take the place of this file.
dt: 0.02
track: {file: tracks/harbour.csv}
race: {laps: 3}
crowds:
  - {name: car, count: 20, driver: racer, randomize: {racer.aggression: [0.3, 0.8]}}
