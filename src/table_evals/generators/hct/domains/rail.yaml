title: Rail passengers
measure: number of passengers
range: [400, 9800]
aggregate: sum
caption: Total
rows:
  - names: [Line, Station]
    phrases: ["on the {}", "at {}"]
    labels:
      Coast Line: [Gullhaven, Saltby, Tern Point, Wrackham]
      Hill Line: [Cragfoot, High Tarn, Scree Halt]
      Market Line: [Corn Cross, Drovers Green, Tollgate, Woolhall]
      River Line: [Ferry Lane, Millrace, Otter Bridge]
  - {names: [Direction], phrases: ["travelling {}"], labels: [Inbound, Outbound], sample: 0}
columns:
  - names: [Quarter, Month]
    phrases: ["in {}", "in {}"]
    sample: [2, 3]
    labels:
      Q1: [January, February, March]
      Q2: [April, May, June]
      Q3: [July, August, September]
      Q4: [October, November, December]
  - {names: [Ticket], phrases: ["with a {} ticket"], labels: [Single, Return, Season], sample: [2, 3]}
