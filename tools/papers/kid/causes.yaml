- title: VF's walk needs key instances that are outliers
  methods: [vf, vfr]
  datasets: [mit_scene]
  tables: [kid-2, kid-4, kid-5, kid-7]
  text: |
    A walk of 1000 steps forgets where it started. On the citer graph it ends at outliers. Key instances are outliers in the
    text problems, but not among the scenes, so they are rejected. When the search may choose the length ("VF, t tuned"), it
    never chooses 1000. The features are not the cause: see `oracle-svm` and `witness`. Nor is it the distance or the kind of
    graph: of 768 combinations of features, distances, graphs and walks, those that were best on two classes reach an AUC-PR of
    at most 0.52 on the other six. [Recurring images](#scenes-with-recurring-images) do give the published figures.

- title: The referencer walk on text
  methods: [vfr]
  datasets: [reuters]
  tables: [kid-3, kid-4, kid-5]
  text: |
    Most text instances are duplicates or nearly empty, so the order of equal distances decides where a walk to nearest
    neighbours ends, and the paper does not state it. In random order, VFr's labels are little better than chance. The public
    files list the positive bags first, so a stable sort, as in MATLAB, prefers a copy from a positive bag. With
    `ties: positive-first`, VFr passes its published averages. That order was tried after the miss was seen.

- title: VF on text
  methods: [vf]
  datasets: [reuters]
  tables: [kid-3, kid-4, kid-8]
  text: |
    VF ranks instances as well as published, but its decisions fall short. They are sensitive to C and γ, which 30
    validation bags choose poorly: best of grid reaches the published recall, and an F of 0.70 against 0.73. The published
    recall and F are above those of `oracle-svm`, which has the true instance labels but is also tuned by bag labels. The
    paper does not say what its search maximised.

- title: mi-SVM's decisions on text
  methods: [misvm-instance]
  datasets: [reuters]
  tables: [kid-3, kid-4, kid-8]
  text: |
    Its AUC-PR and precision are above the published ones, and its recall is below. The paper
    does not say what its search maximised. We have not shown the cause.

- title: KI-SVM settles on another scene class
  methods: [kisvm-instance, kisvm-bag]
  datasets: [mit_scene]
  tables: [kid-2, kid-4, kid-5]
  text: |
    KI-SVM takes one instance from each positive bag, and prefers those that resemble each other. Nearly every bag holds
    all seven other classes, so any compact class will do, above all for Bag-KI-SVM, which sees a negative bag only as its
    mean. In the fits that we inspected, its top instances in the positive training bags were mostly highways when the key
    class was coast. The paper's whole range of γ and C does not change this.

- title: KI-SVM's settings are lost
  methods: [kisvm-instance, kisvm-bag]
  tables: [kid-3, kid-4, kid-5, milds-2]
  text: |
    The code agrees with the authors' Bag-KI-SVM routines, apart from the stated departures, and with exhaustive
    enumeration on small problems. KI-SVM calls a score above zero positive, so its decisions depend sharply on C and on the
    ratio of the classes' costs. Choosing among them on training bags is noisy, and the authors say that their own settings
    were lost. Neither an offset nor the linear kernel helps. These are mean accuracies (%) over Musk1, Elephant, Fox
    and Tiger, from ten nested folds with seed 1 and a sweep of `offset` and `kernel`:

    | | RBF | RBF, offset | Linear | Linear, offset |
    | --- | --- | --- | --- | --- |
    | Ins-KI-SVM | 74.4 | 73.6 | 70.1 | 70.1 |
    | Bag-KI-SVM | 73.7 | 72.9 | 72.1 | 72.7 |

- title: mi-SVM's narrow ridge on scenes
  methods: [misvm-instance]
  datasets: [mit_scene]
  tables: [kid-2, kid-4, kid-5, kid-7]
  text: |
    It ranks instances as well as published, but its decisions fall short. On the two splits where we scored the whole grid,
    the good points lay along one diagonal, C γ ≈ 1/16, a single step of the grid wide. The coarse-to-fine search found that
    diagonal, so a full search would add little. The authors' bags are also unknown.

- title: Other scene bags
  methods: [migraph]
  datasets: [mit_scene]
  tables: [kid-2, kid-4, kid-5, kid-7]
  text: |
    The authors' bags, their form of CENTRIST and their settings for miGraph are unknown, and such choices move the score by more than the gap.
    On coast and insidecity, where the paper has 0.81 on average, five nested folds with seed 1 give
    miGraph 0.485 on `dealt` bags, 0.655 on `disjoint` ones, 0.705 on `independent` ones, and 0.745 on those with the 254-value
    CENTRIST. The same code reproduces its published accuracies on the text problems, whose bags are public.
