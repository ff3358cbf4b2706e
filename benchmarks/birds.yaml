# The default beside the best of the other methods that score instances, on 13 bird species. Run:
#   milrun experiment benchmarks/birds.yaml --out benchmarks/results/birds
# The rivals run at their defaults. They led among 28 methods, by AUC-PR on these same folds.
version: 1
name: birds
datasets: [birds]
protocol: {folds: 2, inner_folds: 3, seed: 1}
metrics: [auc_pr, within_bag_auc, bag_roc_auc]
methods:
  - auto
  - instance-trees
  - {name: dd, grid: {}}
  - {name: emdd, grid: {}}
  - {name: mild-i, grid: {}}
  - {name: sil, grid: {}}
  - {name: ored-lr, grid: {}}
