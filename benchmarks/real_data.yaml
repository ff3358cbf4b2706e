# The default beside the simple baselines, on real data in five folds. real_splits.yaml has the sets that
# bring their own splits. Run:
#   python -m benchmarks.real_sets
#   milrun experiment benchmarks/real_data.yaml --out benchmarks/results/real_data
version: 1
name: real_data
datasets:
  - label: colon
    path: real/colon/data_labels_mainData.csv
    bag_column: patientID
    image_column: ImageName
    instance_label_column: isCancerous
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
  - &lung
    label: lung
    path: real/lung/features
    labels_file: real/lung/tcga_lung_subset.csv.zip
    label_column: oncotree_code
    skip_unlabelled: true
  - &kidney
    <<: *lung
    label: kidney
    path: real/kidney/features
    labels_file: real/kidney/tcga_kidney_subset.csv.zip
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
methods:
  - auto
  - simple-mi
  - {name: witness, datasets: [colon, glomeruli, loans, protein]}
  - name: pooled-trees
    datasets: &not_survival [colon, glomeruli, loans, protein, lung, kidney, LUAD purity, LUSC purity, soy]
  - {name: instance-trees, datasets: *not_survival}
protocol: {folds: 5, seed: 0}
metrics: [bag_roc_auc, auc_pr, within_bag_auc, rmse, r2, c_index, runtime]
