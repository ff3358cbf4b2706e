version: 1
name: stored
datasets: [gaussians]
methods:
  - norm
  - {name: milds, label: small grid, params: {peel: first}, grid: {C: {log2: [0, 2, 2]}}}
  - {name: simple-mi, grid: {}, sweep: {C: [1, 4]}, note: A sweep.}
protocol: {folds: 2, repeats: 1, inner_folds: 2, seed: 0}
metrics: [precision, recall, f_alpha, auc_pr, accuracy, bag_roc_auc, runtime]
best_of_grid: true
