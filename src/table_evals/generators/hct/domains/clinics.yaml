title: Waiting times at clinics
measure: waiting time
unit: minutes
range: [4, 120]
decimals: 1
aggregate: avg
caption: Average
rows:
  - names: [District, Clinic]
    phrases: ["in {}", "at {}"]
    labels:
      Harbourside: [Anchor House, Beacon Centre, Capstan Surgery]
      Old Town: [Guild Practice, Minster Rooms, Priory Clinic, Tanners Surgery]
      Parkland: [Linden Centre, Meadow Practice, Willow House]
  - {names: [Service], phrases: ["for {}"], labels: [Dentistry, Imaging, Physiotherapy, Vaccination], sample: [2, 3]}
columns:
  - {names: [Day], phrases: ["on {}"], labels: [Monday, Tuesday, Wednesday, Thursday, Friday]}
  - {names: [Session], phrases: ["in the {} session"], labels: [Morning, Afternoon, Evening], sample: [2, 3]}
  - {names: [Booking], phrases: ["among {} patients"], labels: [Booked, Walk-in], sample: 0}
