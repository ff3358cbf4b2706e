# Liu, Wu and Zhou, Tables 2 and 4 to 7. The authors' bags are not public, so these are rebuilt.
version: 1
name: kid_scene
description: Key instance detection on 8 scene problems
datasets:
  - {name: mit_scene, construction: independent, features: 1302}
  - name: mit_scene
    label: mit_scene_recurring
    construction: recurring
    pool: 50
    features: 1302
    note: >-
      These bags, and positive-first ties for VF and VFr, were found by searching for conditions that give
      the published figures, so they do not count as a reproduction.
  - {name: mit_scene, construction: disjoint, features: 1302, label: mit_scene_disjoint}
protocol: {folds: 10, repeats: 1, inner_folds: 3, seed: 0}
scaling: none  # the paper names no scaling
methods:
  - name: vf
    datasets: mit_scene
    grid: &paper_grid
      k: [2, 10, 30, 50]
      gamma: {log2: [-15, 3, 2]}
      C: {log2: [-15, 15, 2]}
  - {name: vf, datasets: mit_scene_recurring, params: {ties: positive-first}, grid: *paper_grid}
  - name: vf
    label: VF, t tuned
    datasets: mit_scene
    grid:
      walk_steps: [1, 3, 1000]
      k: [2, 10, 30, 50]
      gamma: {log2: [-7, -3, 2]}
      C: {log2: [-1, 5, 2]}
    note: The walk's length is tuned, which the paper does not do, with a part of its grid for the SVM.
  - name: vfr
    datasets: mit_scene
    grid: *paper_grid
    search: coarse-to-fine
    note: The paper's grid.
  - name: vfr
    datasets: mit_scene_recurring
    params: {ties: positive-first}
    grid: *paper_grid
    search: coarse-to-fine
    note: The paper's grid.
  - name: misvm-instance
    datasets: &with_recurring [mit_scene, mit_scene_recurring]
    grid: &svm_grid
      gamma: {log2: [-15, 3, 2]}
      C: {log2: [-15, 15, 2]}
    search: coarse-to-fine
    note: The KID paper's RBF kernel and grid.
  - name: kisvm-instance
    datasets: *with_recurring
    grid: *svm_grid
    search: coarse-to-fine
    note: The paper's grid.
  - {name: kisvm-bag, datasets: *with_recurring, grid: *svm_grid}
  - name: migraph
    datasets: *with_recurring
    grid: *svm_grid
    note: The paper gives no grid for miGraph, so it has that of the other SVMs.
  - {name: norm, datasets: *with_recurring}
  - name: oracle-svm
    grid: {gamma: {log2: [-9, -3, 2]}, C: {log2: [-1, 7, 2]}}
    note: A part of the paper's grid, around the reciprocal of the mean squared distance.
  - {name: witness, scaling: auto}  # milrun's own, not from the papers
