# Erdem and Erdem, Table 4.
version: 1
name: milds_corel
description: Image categorisation on COREL, 10 and 20 classes
datasets: [corel1000, corel2000]
protocol: {folds: 2, repeats: 5, inner_folds: 3, seed: 0}
methods:
  # The paper names no scaling. Each baseline keeps its default.
  - {name: milds-shared, scaling: standard}
  - {name: milds, scaling: standard}
  - mild-b
  - milis
  - name: miles
    grid: {relative_sigma: [0.35, 0.5, 0.7], lam: [0.1, 0.2, 0.4]}
    note: A 9-point part of the default grid.
  - name: ddsvm
    grid: {relative_scale: [1, 2], relative_gamma: {log2: [-6, -2, 2]}, C: {log2: [4, 10, 2]}}
    note: A 24-point part of the default grid.
  - name: miforest
    params: {annealing: margin, n_rounds: 11, cooling: 0.5}
    note: Our first reading of the annealing, which is not the method's default.
  - name: miforest
    label: miforest, posterior annealing
    note: The method's default, chosen after the miss of the first reading was seen.
  - name: miforest
    label: miforest, posterior annealing and mean vote
    params: {pooling: mean}
    note: &after_the_miss Chosen after the miss of the first reading was seen.
  - {name: miforest, label: "miforest, no annealing", params: {n_rounds: 0}, note: *after_the_miss}
  - name: miforest
    label: miforest, mean vote without annealing
    params: {pooling: mean, n_rounds: 0}
    note: *after_the_miss
  - name: misssvm
    grid: {relative_gamma: [4], C: [1, 4]}
    note: Two grid points, since each fit trains two SVMs per pair of classes.
  - misvm-instance
  - misvm-bag
  - name: auto  # milrun's own, not from the papers
    params: {instances: false}
    note: For bags alone, as with `milrun fit --task bags`.
