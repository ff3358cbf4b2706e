# As real_data.yaml, for the sets that bring their own splits. Run:
#   milrun experiment benchmarks/real_splits.yaml --out benchmarks/results/real_splits
version: 1
name: real_splits
datasets:
  # By slide, since all the slides without cancer are of one case.
  - {label: prostate, path: real/prostate/patches.csv}
  - {label: mice, path: real/mice/cells, labels_file: real/mice/labels.csv, label_column: Group, positive: WNV}
  - {label: CHEMBL2973, path: real/molecules/CHEMBL2973.csv, value_column: activity}
  - {label: CHEMBL319, path: real/molecules/CHEMBL319.csv, value_column: activity}
  - {label: affinity, path: real/affinity/shapes.csv, value_column: affinity}
  # The makers' ten splits, whose test sets overlap. They divide patients, so they go without groups.
  - &lung
    label: lung 0
    path: real/lung/features
    labels_file: real/lung/tcga_lung_subset.csv.zip
    label_column: oncotree_code
    group_column: none
    skip_unlabelled: true
    split_file: real/lung/splits_0.csv
  - {<<: *lung, label: lung 1, split_file: real/lung/splits_1.csv}
  - {<<: *lung, label: lung 2, split_file: real/lung/splits_2.csv}
  - {<<: *lung, label: lung 3, split_file: real/lung/splits_3.csv}
  - {<<: *lung, label: lung 4, split_file: real/lung/splits_4.csv}
  - {<<: *lung, label: lung 5, split_file: real/lung/splits_5.csv}
  - {<<: *lung, label: lung 6, split_file: real/lung/splits_6.csv}
  - {<<: *lung, label: lung 7, split_file: real/lung/splits_7.csv}
  - {<<: *lung, label: lung 8, split_file: real/lung/splits_8.csv}
  - {<<: *lung, label: lung 9, split_file: real/lung/splits_9.csv}
  - &kidney
    label: kidney 0
    path: real/kidney/features
    labels_file: real/kidney/tcga_kidney_subset.csv.zip
    label_column: oncotree_code
    group_column: none
    skip_unlabelled: true
    split_file: real/kidney/splits_0.csv
  - {<<: *kidney, label: kidney 1, split_file: real/kidney/splits_1.csv}
  - {<<: *kidney, label: kidney 2, split_file: real/kidney/splits_2.csv}
  - {<<: *kidney, label: kidney 3, split_file: real/kidney/splits_3.csv}
  - {<<: *kidney, label: kidney 4, split_file: real/kidney/splits_4.csv}
  - {<<: *kidney, label: kidney 5, split_file: real/kidney/splits_5.csv}
  - {<<: *kidney, label: kidney 6, split_file: real/kidney/splits_6.csv}
  - {<<: *kidney, label: kidney 7, split_file: real/kidney/splits_7.csv}
  - {<<: *kidney, label: kidney 8, split_file: real/kidney/splits_8.csv}
  - {<<: *kidney, label: kidney 9, split_file: real/kidney/splits_9.csv}
methods: [auto, simple-mi, pooled-trees, instance-trees]
metrics: [bag_roc_auc, auc_pr, within_bag_auc, rmse, r2, runtime]
