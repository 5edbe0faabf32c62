title: Orchard harvests
measure: harvest
unit: tonnes
range: [20, 980]
aggregate: sum
caption: Total
rows:
  - names: [Valley, Orchard]
    phrases: ["in {}", "at {}"]
    labels:
      Eastvale: [Alder Rise, Birch Hollow, Cedar Bank, Dove Hill]
      Longmere: [Elm Fold, Fern Acre, Gorse End]
      Northcombe: [Hazel Croft, Ivy Gate, Juniper Lea, Kiln Field]
      Westmarch: [Larch Way, Moss Side, Nettle Bed]
  - {names: [Fruit], phrases: ["of {}"], labels: [Apples, Pears, Plums, Cherries], sample: [2, 3]}
columns:
  - {names: [Year], phrases: ["in {}"], labels: [2028, 2029, 2030, 2031, 2032, 2033]}
  - {names: [Picking], phrases: ["from the {} picking"], labels: [Early, Main, Late], sample: [2, 3]}
  - {names: [Grade], phrases: ["graded {}"], labels: [Table, Juice], sample: 0}
