description: An invented history with a bottleneck, a Neanderthal pulse and two ancient groups.
time_units: generations
defaults:
  epoch: {start_size: 10000}
demes:
  - {name: African, epochs: [{start_size: 12000}]}
  - name: Neanderthal
    ancestors: [African]
    start_time: 16000
    epochs: [{start_size: 2500, end_time: 1500}]
  - name: European
    ancestors: [African]
    start_time: 2500
    epochs: [{start_size: 1000, end_time: 2100}, {start_size: 10000}]
  - {name: Asian, ancestors: [European], start_time: 1600}
  - {name: Hunter, ancestors: [European], start_time: 1300, epochs: [{end_time: 1100}]}
  - {name: Farmer, ancestors: [European], start_time: 1300, epochs: [{end_time: 250}]}
pulses:
  - {sources: [Neanderthal], dest: European, time: 1900, proportions: [0.03]}
