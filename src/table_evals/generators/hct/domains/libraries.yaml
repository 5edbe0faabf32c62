title: Library loans
measure: number of loans
range: [30, 2400]
aggregate: sum
caption: Total
rows:
  - {names: [Branch], phrases: ["at {}"], labels: [Abbey Road, Canal Street, Dockside, Foundry Lane, Greenway, Hilltop]}
  - names: [Collection, Subject]
    phrases: ["within {}", "in {}"]
    sample: [2, 3]
    labels:
      Fiction: [Crime, Fantasy, Romance]
      Non-fiction: [Cookery, History, Science, Travel]
columns:
  - {names: [Readers], phrases: ["to {}"], labels: [Children, Teenagers, Adults, Seniors]}
  - {names: [Medium], phrases: ["in {} form"], labels: [Print, Audio, Digital], sample: [2, 3]}
  - {names: [Year], phrases: ["in {}"], labels: [2030, 2031, 2032], sample: [2, 2]}
