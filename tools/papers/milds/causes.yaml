- title: The dimension follows the chosen width
  methods: [milds]
  tables: [milds-3]
  text: |
    A wider σ gives fewer, larger dominant sets, and many widths score alike in the search. On each data set the published
    mean lies within the range of our folds' dimensions, so a search that leans to other widths would account for the gap.
    The paper states neither its scaling nor its rule for ties.

- title: A nested kernel against the best of three
  methods: [misvm-instance, misvm-bag]
  datasets: [elephant, fox, tiger]
  tables: [milds-2]
  text: |
    Each published figure for mi-SVM and MI-SVM is probably the best of a linear, a polynomial and an RBF kernel, picked on the
    test folds. Our search chooses between the linear and the RBF kernel on training bags. The polynomial kernel is left
    out, since it does worse: on these three sets, ten nested folds with seed 1 give `kernel: poly` a mean of 70.3
    against 72.3 for mi-SVM, and 71.7 against 75.7 for MI-SVM.

- title: MIForest's loss is unknown
  methods: [miforest]
  tables: [milds-2]
  text: |
    Its loss and tree settings are our choices, and nothing is tuned. We found no bug, and have not shown the cause.

- title: Nested against best of grid
  datasets: [musk1, musk2, elephant, fox, tiger]
  tables: [milds-2]
  text: |
    With 80 to 180 training bags, the search's choice is noisy, and the nested figure falls a few points short of the best
    single grid point, which Table 2 shows beside it. Many published figures look like the latter. Most baselines' figures
    were also copied from other papers, with other splits, kernels and grids.

- title: MIForest on twenty classes
  methods: [miforest]
  tables: [milds-4]
  text: |
    With many classes the margin p - 1/K is small, so the first rounds of annealing draw most labels at random, and the
    maximum over a bag's instances is noisy. Table 4 also shows annealing by the posterior, which is the method's default, a
    mean vote, and no annealing.
    These readings were chosen after the miss was seen, and none reaches the published 66.0. That figure is also above
    the same method's 59.0 for ten classes, as for no other method, so one of the two is probably wrong.

- title: Small gaps on COREL
  tables: [milds-4]
  text: |
    These cells are a few points short at most. The paper states no scaling, and copies most baselines' figures from other
    papers, whose grids are unknown.
