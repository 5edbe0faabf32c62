title: Freight rates
measure: freight rate
unit: dollars per tonne
range: [18, 640]
decimals: 2
aggregate: avg
caption: Mean
rows:
  - {names: [Origin], phrases: ["from {}"], labels: [Port Amber, Cape Bight, Dunmouth, Fairhaven, Kelp Harbour, Lowquay]}
  - names: [Cargo, Goods]
    phrases: ["as {} cargo", "for {}"]
    sample: [2, 3]
    labels:
      Bulk: [Grain, Ore, Timber]
      Chilled: [Dairy, Fish, Flowers]
      Liquid: [Juice, Oil]
columns:
  - {names: [Carrier], phrases: ["with {}"], labels: [Albatross Lines, Bluefin Shipping, Corsair Freight, Dolphin Cargo]}
  - {names: [Speed], phrases: ["by {} service"], labels: [Economy, Standard, Express], sample: [2, 3]}
  - {names: [Contract], phrases: ["on {} terms"], labels: [Spot, Annual], sample: 0}
