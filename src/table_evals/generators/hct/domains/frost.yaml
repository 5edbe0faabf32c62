title: Temperatures at field stations
measure: temperature
unit: degrees Celsius
range: [-32, 14]
decimals: 1
aggregate: min
caption: Minimum
rows:
  - names: [Island, Station]
    phrases: ["on {}", "at {}"]
    labels:
      Auk Island: [Bleak Cove, Drift Camp, Floe Hut]
      Petrel Island: [Hoar Cape, Icefall Base, Rime Point, Sleet Bay]
      Skua Island: [Thaw Creek, Tundra Post, Whiteout Ridge]
  - {names: [Sensor], phrases: ["by the {} sensor"], labels: [Ground, Screen, Mast], sample: [2, 3]}
columns:
  - {names: [Month], phrases: ["in {}"], labels: [October, November, December, January, February, March]}
  - {names: [Reading], phrases: ["at {}"], labels: [Dawn, Noon, Dusk], sample: [2, 3]}
  - {names: [Sky], phrases: ["under a {} sky"], labels: [Clear, Cloudy], sample: 0}
