# Erdem and Erdem, Tables 1 to 3.
version: 1
name: milds_benchmarks
description: Bag classification on the five classic benchmarks
datasets: [musk1, musk2, elephant, fox, tiger]
protocol: {folds: 10, repeats: 10, inner_folds: 3, seed: 0}
best_of_grid: true
methods:
  # The default grid of MILDS is the paper's: 20 widths by 21 values of C.
  - name: milds
    datasets: [musk1, elephant, fox, tiger]
    inner_folds: 10
  - name: milds
    datasets: musk2
    note: 3 inner folds, where the paper has 10.
  - mild-b
  - milis
  - miles
  - ddsvm
  - mild-i
  - name: miforest
    params: {annealing: margin, n_rounds: 11, cooling: 0.5}
    note: Our first reading of the annealing, which is not the method's default.
  - name: miforest
    label: miforest, posterior annealing
    note: The method's default, chosen after the miss of the first reading was seen.
  - mio
  - name: kisvm-instance
    datasets: [musk1, elephant, fox, tiger]
    scaling: none
    grid: {relative_gamma: &widths {log2: [-3, 5, 2]}, imbalance_ratio: [1, 4], C: &costs {log2: [-7, 9, 4]}}
    note: &unscaled Unscaled features, as in the authors' code.
  - name: kisvm-instance
    datasets: musk2
    scaling: none
    best_of_grid: false
    grid: {relative_gamma: [2, 16], imbalance_ratio: [1, 4], C: {log2: [-3, 9, 6]}}
    note: Unscaled features, and 12 grid points, since it is slow on large bags.
  - name: kisvm-bag
    scaling: none
    grid: {relative_gamma: *widths, imbalance_ratio: [0.25, 1, 4], C: *costs}
    note: *unscaled
  - misvm-instance
  - misvm-bag
  - emdd
  - {name: auto, best_of_grid: false}  # milrun's own, not from the papers
