title: Packing servers against loading their links
kind: network
fabric: {type: three-tier, core_switches: 2, racks: 8, servers_per_rack: 16, rack_link: 1 Gb/s}
tasks: {class: data, load: 1%, for: 1s}
power_saving: [server-shutdown]
policies: [round-robin, green, e-stab]
