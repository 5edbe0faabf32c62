title: Peak output of power plants
measure: output
unit: megawatts
range: [15, 1450]
aggregate: max
caption: Maximum
rows:
  - names: [Source, Plant]
    phrases: ["from {}", "at {}"]
    labels:
      Hydro: [Blackwater Dam, Falls Reach, Lake Sill]
      Solar: [Brightmoor, Dayfield, Sunder Flats, Zenith Park]
      Tidal: [Neap Sound, Race Narrows]
      Wind: [Gale Ridge, Kite Bank, Squall Head, Vane Moor]
  - {names: [Unit], phrases: ["for {}"], labels: [Block North, Block Centre, Block South], sample: [2, 3]}
columns:
  - {names: [Season], phrases: ["in {}"], labels: [Winter, Spring, Summer, Autumn]}
  - {names: [Year], phrases: ["in {}"], labels: [2029, 2030, 2031, 2032], sample: [2, 3]}
  - {names: [Period], phrases: ["during {} hours"], labels: [Daytime, Night], sample: 0}
