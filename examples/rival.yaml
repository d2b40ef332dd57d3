# Three cars of the plugin in rival.py race nine built-in ones, through an obstacle and rain.
dt: 0.02
track: {file: ../config/scenarios/tracks/harbour.csv}
race: {laps: 2}
crowds:
  - {name: car, count: 9, driver: racer, randomize: {racer.aggression: [0.3, 0.8]}}
  - name: rival
    count: 3
    driver: plugin
    plugin: {controller: "rival.py:Rival", rate: 25, options: {nerve: 0.7}}
triggers:
  - {when: {time: 10}, do: {action: obstacle, lap_share: 0.7}}
  - {when: {event: lap}, delay: 20, do: {action: rain, intensity: 0.5}}
