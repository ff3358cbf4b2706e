# The splits are those of milds_benchmarks. Grids and training settings are the methods' defaults.
version: 1
name: modern_baselines
description: Simple and neural baselines on the five classic benchmarks
datasets: [musk1, musk2, elephant, fox, tiger]
protocol: {folds: 10, repeats: 10, inner_folds: 3, seed: 0}
baselines:
  - {name: milds_benchmarks, methods: [milds, auto]}
methods:
  - simple-mi
  - mivlad
  - mifv
  - mind
  - milr
  - vgpmil
  - sil
  - sbmil
  - minet-instance
  - minet-bag
  - abmil
  - {name: abmil, label: Gated ABMIL, params: {gated: true}}
  - dsmil
  - clam
  - {name: witness, repeats: 1}
  - {name: mi-kernel, repeats: 1}
  - {name: migraph, repeats: 1}
  - {name: pooled-trees, repeats: 1}
  - {name: instance-trees, repeats: 1}
