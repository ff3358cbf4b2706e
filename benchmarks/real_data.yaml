# The default beside the simple baselines, on real data. Run:
#   python -m benchmarks.real_sets
#   milrun experiment benchmarks/real_data.yaml --out benchmarks/real_results
#   python -m benchmarks.real_report
version: 1
name: real_data
datasets:
  - label: colon
    path: real/colon/data_labels_mainData.csv
    bag_column: patientID
    image_column: ImageName
    instance_label_column: isCancerous
  # By slide, since all the slides without cancer are of one case.
  - {label: prostate, path: real/prostate/patches.csv}
  - protein
  # The makers' ten splits of the slides. Their test sets overlap, so each is an entry.
  - &lung
    label: lung 0
    path: real/lung/features
    labels_file: real/lung/tcga_lung_subset.csv.zip
    label_column: oncotree_code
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
methods: [auto, witness, simple-mi, pooled-trees, instance-trees]
protocol: {kind: auto, seed: 0}
metrics: [bag_roc_auc, accuracy, auc_pr, within_bag_auc, runtime]
