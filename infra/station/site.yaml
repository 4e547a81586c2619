# The demo station: two simulated cameras, each over three gates.
station: riverside
cameras:
  - id: north
    to_station: [[1, 0, 0, 0], [0, 0, 1, -3], [0, -1, 0, 1.8]]
    source: {kind: simulator, seed: 1, seconds: 60, fraud_share: 0.15}
  - id: south
    to_station: [[1, 0, 0, 10], [0, 0, 1, -3], [0, -1, 0, 1.8]]
    source: {kind: simulator, seed: 2, seconds: 60, fraud_share: 0.15}
gates:
  - {id: north-1, camera: north, centre: [-1, 0], entry: [0, 1]}
  - {id: north-2, camera: north, centre: [0, 0], entry: [0, 1]}
  - {id: north-3, camera: north, centre: [1, 0], entry: [0, 1]}
  - {id: south-1, camera: south, centre: [9, 0], entry: [0, 1]}
  - {id: south-2, camera: south, centre: [10, 0], entry: [0, 1]}
  - {id: south-3, camera: south, centre: [11, 0], entry: [0, 1]}
