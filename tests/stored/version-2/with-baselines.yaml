version: 1
name: with-baselines
datasets: [{name: gaussians, label: renamed}]
methods: [norm]
baselines: [{name: results, methods: [norm, small grid]}]
protocol: {folds: 2, repeats: 1, inner_folds: 2, seed: 0}
