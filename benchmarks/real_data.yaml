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
  - {label: mice, path: real/mice/cells, labels_file: real/mice/labels.csv, label_column: Group, positive: WNV}
  - label: glomeruli
    path: real/glomeruli/Kidney_IgAN_G.h5ad
    bag_column: sampleID
    labels_file: real/glomeruli/labels.csv
    label_column: reduced
  - label: loans
    path: real/loans/trans_test.csv
    bag_column: account_id
    labels_file: real/loans/loan.asc
    label_column: status
    positive: B,D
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
  - &purity
    label: LUAD purity
    path: real/lung/features
    labels_file: real/outcomes/purity.txt
    bag_pattern: ^.{15}
    group_pattern: ^.{12}
    value_column: purity_infinium
    label_column: cancer
    classes: LUAD
    skip_unlabelled: true
  - {<<: *purity, label: LUSC purity, classes: LUSC}
  - label: soy
    path: real/soy/example_features.csv
    bag_column: key
    labels_file: real/soy/labels.csv
    value_column: Value
    feature_columns: [longitude, latitude, EVI*, pr*, tmmx*]
    skip_unlabelled: true
  - {label: CHEMBL2973, path: real/molecules/CHEMBL2973.csv, value_column: activity}
  - {label: CHEMBL319, path: real/molecules/CHEMBL319.csv, value_column: activity}
  - {label: affinity, path: real/affinity/shapes.csv, value_column: affinity}
  - &survival
    label: KIRC survival
    path: real/kidney/features
    labels_file: real/outcomes/TCGA-CDR-SupplementalTableS1.xlsx
    bag_pattern: ^.{12}
    time_column: OS.time
    event_column: OS
    label_column: type
    classes: KIRC
    skip_unlabelled: true
  - {<<: *survival, label: KIRP survival, classes: KIRP}
  - {<<: *survival, label: LUAD survival, classes: LUAD, path: real/lung/features}
  - &clinical
    <<: *survival
    label: KIRC with age and stage
    covariates: [age_at_initial_pathologic_diagnosis, ajcc_pathologic_tumor_stage]
  - {<<: *clinical, label: KIRP with age and stage, classes: KIRP}
  - {<<: *clinical, label: LUAD with age and stage, classes: LUAD, path: real/lung/features}
methods: [auto]
protocol: {kind: auto, seed: 0}
metrics: [bag_roc_auc, auc_pr, within_bag_auc, rmse, r2, c_index, runtime]
